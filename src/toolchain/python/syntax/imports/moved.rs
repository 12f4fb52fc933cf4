//! Names that another module offers too, as the same object or as one that acts the same.

use super::super::names::{Import, has_word};
use super::super::repository::{Repository, libraries};

use super::super::safe::annotations::modern;
use super::super::target::OldestPython;

/// From which minor version of Python `typing` has a name with all that `typing_extensions` gives it.
/// Libraries tell the two apart for those that are missing here, such as `TypedDict`.
const CAUGHT_UP: [(u32, &str); 5] = [
    (
        7,
        "TYPE_CHECKING AsyncGenerator AsyncIterable AsyncIterator Awaitable Callable ClassVar Coroutine Dict \
         Iterable Iterator List Mapping NoReturn Optional Sequence Set Tuple Type Union cast",
    ),
    (8, "Final"),
    (10, "Annotated TypeAlias TypeGuard"),
    (
        11,
        "Any Literal LiteralString Never NewType NotRequired Required Self assert_never assert_type final overload",
    ),
    (12, "override"),
];

/// Whether the new import gives what the old one gave, on every supported Python.
pub fn is_same_value(old: &Import, new: &Import, target: OldestPython, repository: &Repository) -> bool {
    let before = old.origin();
    let after = new.origin();
    if before == after {
        // `from a import b` takes a variable of `a` before it looks for the module `a.b`.
        return old.member.is_some() == new.member.is_some() || libraries::is_standard(&before);
    }
    let before = match before.strip_prefix("typing_extensions.") {
        Some(name)
            if repository.unusual().is_none()
                && CAUGHT_UP.iter().any(|(minor, names)| has_word(names, name) && target.has(*minor)) =>
        {
            format!("typing.{name}")
        }
        _ => before,
    };
    // `typing.Mapping` and `collections.abc.Mapping` are two objects, for code that takes hints apart.
    let is_only_in_hints = || {
        let mut uses = new.statement.tree.root().mentions(new.name.text()).into_iter();
        uses.all(|mention| mention.ancestors().any(|outer| outer.kind() == "type"))
    };
    before == after
        || modern(&before) == after && target.has(9) && is_only_in_hints() && repository.unusual().is_none()
}
