//! Small helpers for reading text, for the words that greenkeep prints, and for naming things by their content.

use sha2::{Digest, Sha256};

/// The text of a file that is only read: UTF-8, or what its byte order mark says. Other bytes are replaced.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Like [`decode`], but `None` if a byte would be replaced.
pub fn decode_strictly(bytes: &[u8]) -> Option<String> {
    let (text, _encoding, has_errors) = encoding_rs::UTF_8.decode(bytes);
    (!has_errors).then(|| text.into_owned())
}

/// The byte order mark, or nothing, and the rest. A file that is edited keeps its mark.
pub fn split_bom(text: &str) -> (&str, &str) {
    text.split_at(text.len() - without_bom(text).len())
}

pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Twelve hex digits that name a sequence of parts.
pub fn short_hash<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    format!("{:x}", hasher.finalize())[..12].to_owned()
}

/// `1 test`, `2 tests`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.as_ref().to_owned()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// `3-5, 9`.
pub fn ranges(numbers: &std::collections::BTreeSet<u32>) -> String {
    let numbers = Vec::from_iter(numbers);
    let range = |run: &[&u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    list(numbers.chunk_by(|a, b| **a + 1 == **b).map(range), 40)
}

/// One line of at most `width` characters, cut at a word.
pub fn one_line(text: &str, width: usize) -> String {
    let line = printable(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= width {
        return line;
    }
    let fitting: String = line.chars().take(width).collect();
    let kept = match fitting.rsplit_once(' ') {
        Some((words, _)) => words.to_owned(),
        None => fitting.chars().take(width.saturating_sub(1)).collect(),
    };
    format!("{}…", kept.trim_end_matches([',', ';', ':']))
}

/// Like [`one_line`] for a title. A text that is too long loses whole sentences, or else whole clauses.
pub fn headline(text: &str, width: usize) -> String {
    let line = one_line(text, usize::MAX);
    let Some((limit, _)) = line.char_indices().nth(width) else { return line };
    let ends_before = |marks: &[&str]| {
        let places = marks.iter().flat_map(|mark| line.match_indices(mark).map(|(at, _)| at));
        let is_end = |at: &usize| {
            let kept = &line[..*at];
            let is_closed = kept.matches('`').count().is_multiple_of(2)
                && kept.matches('(').count() <= kept.matches(')').count();
            // A few words, such as `fix:` or `Impact:`, are no title.
            (limit / 5..=limit).contains(at) && is_closed && !kept.ends_with("e.g") && !kept.ends_with("i.e")
        };
        places.filter(is_end).max()
    };
    match ends_before(&[". "]).or_else(|| ends_before(&["; ", ": ", " (", ", which ", ", because ", ", so "]))
    {
        Some(end) => line[..end].to_owned(),
        None => one_line(&line, width),
    }
}

pub fn last_lines(text: &str, most: usize) -> String {
    let lines: Vec<&str> = text.trim_end().lines().collect();
    lines[lines.len().saturating_sub(most)..].join("\n")
}

/// Drops the characters with which foreign text could steer a terminal, or turn the text around it backwards.
pub fn printable(text: &str) -> String {
    let sets_direction = |c| matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars().filter(|&c| c == '\n' || c == '\t' || !(c.is_control() || sets_direction(c))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_title_ends_with_a_sentence_or_a_clause() {
        assert_eq!(headline("It fits.  So it stays.", 30), "It fits. So it stays.");
        assert_eq!(
            headline("It leaks a token. Version 2.1 is fine. Others leak.", 40),
            "It leaks a token. Version 2.1 is fine"
        );
        assert_eq!(headline("It leaks a token, which others may then use", 30), "It leaks a token");
        assert_eq!(headline("A call leaks (e.g. `a. b`. Or c) some secrets", 40), "A call leaks");
        assert_eq!(headline("fix: é words with no pause in them at all", 24), "fix: é words with no…");
    }

    #[test]
    fn a_line_is_cut_at_a_word_within_its_width() {
        assert_eq!(one_line("one two,\nthree", 12), "one two…");
        assert_eq!(one_line("one two", 7), "one two");
        assert_eq!(one_line("ééééé", 3), "éé…");
        assert_eq!(one_line("a\x1b[2Jb", 9), "a[2Jb");
        assert_eq!(one_line("a\u{202e}yp.b\u{2066}", 9), "ayp.b");
    }

    #[test]
    fn a_file_reads_the_same_however_an_editor_saved_it() {
        let wide: Vec<u8> = "\u{feff}café".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["café".as_bytes(), "\u{feff}café".as_bytes(), &wide] {
            assert_eq!(decode_strictly(bytes).unwrap(), "café");
        }
        assert_eq!(decode_strictly(b"caf\xe9"), None);
        assert_eq!(decode(b"caf\xe9"), "caf\u{fffd}");
    }

    #[test]
    fn the_split_between_parts_changes_the_hash() {
        assert_ne!(short_hash(["ab", "c"]), short_hash(["a", "bc"]));
    }
}
