//! Changes that only spell the same tokens differently. They are worth least, and are what a search of the text trips on.

/// Whether only quotes, escapes, semicolons, comment marks, line breaks and the spaces within lines change.
/// Blank lines and spaces at the end of a line do not count.
pub fn is_only_respelled(old: &str, new: &str) -> bool {
    let [old_lines, new_lines] =
        [old, new].map(|text| text.lines().map(str::trim_end).filter(|line| !line.is_empty()));
    // A line that is wrapped gains brackets and a comma too.
    let is_wrapped = old_lines.clone().count() != new_lines.clone().count();
    let is_spelling = |letter: char| {
        letter.is_whitespace() || "'\"`\\;#".contains(letter) || is_wrapped && "(),".contains(letter)
    };
    let [old_rest, new_rest] = [old, new].map(|text| text.chars().filter(|letter| !is_spelling(*letter)));
    old_lines.ne(new_lines) && old_rest.eq(new_rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_and_spaces_are_spelling_and_blank_lines_and_words_are_not() {
        assert!(is_only_respelled("a='b';", "a = \"b\""));
        assert!(is_only_respelled("from a import b", "from a import (\n    b,\n)"));
        assert!(!is_only_respelled("a = 1  \nb = 2", "a = 1\n\nb = 2\n"));
        assert!(!is_only_respelled("a = f'b'", "a = 'b'"));
    }
}
