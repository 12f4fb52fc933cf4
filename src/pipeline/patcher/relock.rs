//! Makes a set of steps in every file of a project that has one of their pins.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::base::text;
use crate::toolchain::packages::{Limit, Lock, LockFile, Move, Relock, Step};
use crate::workspace::Workspace;

/// One file's move can ask for another in a file that was already rewritten.
const MOST_PASSES: usize = 6;

/// One file before and after.
pub struct Rewritten<'a> {
    pub file: &'a dyn LockFile,
    original: Vec<u8>,
    text: String,
    pub before: Lock,
    pub after: Lock,
}

/// The files that change, or why the steps cannot be made.
pub fn all<'a>(
    workspace: &'a Workspace,
    asked: &[Step],
    limits: &[Limit],
) -> Result<Result<Vec<Rewritten<'a>>, String>> {
    let checkout = workspace.checkout();
    workspace.reset()?;
    let mut files = Vec::new();
    for file in workspace.toolchain.locks.iter() {
        let original = checkout.read_bytes(file.path())?.unwrap_or_default();
        let text = text::decode(&original);
        let lock = file.parse(&text)?;
        files.push(Rewritten { file, original, text, before: lock.clone(), after: lock });
    }
    files.sort_by_key(|rewritten| !rewritten.file.is_manifest());
    let mut files = inputs_first(files);
    let mut steps = asked.to_vec();
    for _ in 0..MOST_PASSES {
        let known = steps.len();
        for place in 0..files.len() {
            // An input may have steps left for the next pass. What is made from it must then wait too.
            let inputs = files[place].file.inputs();
            let is_pending = |input: &Rewritten| {
                inputs.contains(input.file.path())
                    && steps.iter().any(|step| input.after.get(&step.from).is_some())
            };
            if files[..place].iter().any(is_pending) {
                continue;
            }
            let rewritten = &mut files[place];
            let request = Relock { text: &rewritten.text, lock: &rewritten.after, steps: &steps, limits };
            if !rewritten.file.is_affected(&request) {
                continue;
            }
            let relocked = match rewritten.file.relock(&request)? {
                Ok(relocked) => relocked,
                Err(why) => return Ok(Err(format!("{}: {why}", rewritten.file.path()))),
            };
            rewritten.after = rewritten.file.parse(&relocked.text)?;
            rewritten.text = relocked.text;
            checkout.write_bytes(rewritten.file.path(), &rewritten.bytes())?;
            // What one dependent in a nested lock gets says nothing about the others.
            let is_nested = rewritten.before.is_nested;
            let along = rewritten.moves().into_iter().filter(|_| !is_nested).filter_map(as_step);
            for step in along.chain(relocked.elsewhere) {
                if steps.iter().all(|known| known.from != step.from) {
                    steps.push(step);
                }
            }
        }
        if steps.len() == known {
            break;
        }
    }
    files.retain(|rewritten| rewritten.bytes() != rewritten.original);
    Ok(Ok(files))
}

/// Otherwise in the order given, which also decides among files that are each other's inputs.
fn inputs_first(mut files: Vec<Rewritten>) -> Vec<Rewritten> {
    let mut ordered = Vec::new();
    while !files.is_empty() {
        let is_ready = |next: &Rewritten| {
            let inputs = next.file.inputs();
            files.iter().all(|other| !inputs.contains(other.file.path()))
        };
        let next = files.iter().position(is_ready).unwrap_or_default();
        ordered.push(files.remove(next));
    }
    ordered
}

/// Why not all that moved has to, if that is so. A lock that is out of date moves with no bump at all.
pub fn needless_moves(workspace: &Workspace, files: &[Rewritten], asked: &[Step]) -> Result<Option<String>> {
    for Rewritten { file, original, before, after, .. } in files {
        let mut further = differing(before, after);
        further.retain(|name| asked.iter().all(|step| step.from.name != *name));
        if further.is_empty() {
            continue;
        }
        workspace.reset()?;
        let request = Relock { text: &text::decode(original), lock: before, steps: &[], limits: &[] };
        let path = file.path();
        let by_itself = match file.relock(&request)? {
            Ok(relocked) => &differing(before, &file.parse(&relocked.text)?) & &further,
            Err(why) => return Ok(Some(format!("{path} cannot be locked again as it is: {why}"))),
        };
        if !by_itself.is_empty() {
            return Ok(Some(format!(
                "{path} is out of date, or was made on another system: {} changes {} even when nothing is updated",
                file.locker()?,
                text::list(by_itself, 5)
            )));
        }
    }
    Ok(None)
}

/// The packages that come, go or move.
fn differing(one: &Lock, other: &Lock) -> BTreeSet<String> {
    let pins = |lock: &Lock| lock.packages.iter().map(|locked| locked.pin.clone()).collect::<BTreeSet<_>>();
    pins(one).symmetric_difference(&pins(other)).map(|pin| pin.name.clone()).collect()
}

fn as_step(Move { from, to }: Move) -> Option<Step> {
    Some(Step { from: from?.pin.clone(), to: to.pin.version.clone() })
}

impl Rewritten<'_> {
    pub fn moves(&self) -> Vec<Move<'_>> {
        self.before.moves_to(&self.after)
    }

    pub fn bytes(&self) -> Vec<u8> {
        saved_like(&self.original, &self.text)
    }
}

/// With the encoding, the byte order mark and the line ends of the original.
fn saved_like(original: &[u8], text: &str) -> Vec<u8> {
    let mut text = text::without_bom(text).to_owned();
    if text::decode(original).contains("\r\n") && !text.contains('\r') {
        text = text.replace('\n', "\r\n");
    }
    let marked = format!("\u{feff}{text}");
    match original {
        [0xFF, 0xFE, ..] => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        [0xEF, 0xBB, 0xBF, ..] => marked.into_bytes(),
        _ => text.into_bytes(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_saved_as_it_was() {
        let wide = |to_bytes: fn(u16) -> [u8; 2]| "\u{feff}é\r\n".encode_utf16().flat_map(to_bytes).collect();
        let plain = ["é\n", "é\r\n", "\u{feff}é\n"].map(|text| text.as_bytes().to_vec());
        for original in plain.into_iter().chain([wide(u16::to_le_bytes), wide(u16::to_be_bytes)]) {
            assert_eq!(saved_like(&original, "é\n"), original);
        }
        assert_eq!(saved_like(b"a\r\nb\n", "a\r\nc\n"), b"a\r\nc\n");
    }
}
