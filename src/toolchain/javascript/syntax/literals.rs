//! The values that strings, numbers and JSX text spell.

use super::tree::Node;

/// The value of the text between a string's quotes, or of a piece of a template.
/// `None` for an octal escape, which strict code refuses, and for half of a surrogate pair.
pub fn unescape(spelled: &str) -> Option<String> {
    let spelled = spelled.replace("\r\n", "\n");
    let mut units: Vec<u16> = Vec::new();
    let mut rest = spelled.as_str();
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let first = escape.chars().next()?;
        rest = &escape[first.len_utf8()..];
        let code = match first {
            '\n' => continue,
            'b' => 8,
            't' => 9,
            'n' => 10,
            'v' => 11,
            'f' => 12,
            'r' => 13,
            '0' if !rest.starts_with(|c: char| c.is_ascii_digit()) => 0,
            '0'..='9' => return None,
            'x' | 'u' => {
                let digits;
                (digits, rest) = match rest.strip_prefix('{') {
                    Some(braced) if first == 'u' => braced.split_once('}')?,
                    _ => rest.split_at_checked(if first == 'x' { 2 } else { 4 })?,
                };
                u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?
            }
            other => u32::from(other),
        };
        match u16::try_from(code) {
            Ok(unit) => units.push(unit),
            Err(_) => units.extend_from_slice(char::from_u32(code)?.encode_utf16(&mut [0; 2])),
        }
    }
    units.extend(rest.encode_utf16());
    String::from_utf16(&units).ok()
}

/// One spelling for each value.
pub fn number(spelled: &str) -> String {
    let plain = spelled.to_lowercase().replace('_', "");
    let whole = |radix| u32::from_str_radix(&plain[2..], radix).ok().map(f64::from);
    let value = match plain.as_bytes() {
        [b'0', b'x', ..] => whole(16),
        [b'0', b'o', ..] => whole(8),
        [b'0', b'b', ..] => whole(2),
        // `010` is eight.
        [b'0', b'0'..=b'9', ..] => None,
        _ => plain.parse().ok(),
    };
    value.map_or(plain, |value: f64| value.to_string())
}

/// JSX drops the space around a line's end, and joins the lines with one space.
pub fn jsx_text(spelled: &str) -> String {
    let lines: Vec<&str> = spelled.split('\n').collect();
    let mut kept = Vec::new();
    for (index, mut line) in lines.iter().copied().enumerate() {
        if index > 0 {
            line = line.trim_start_matches([' ', '\t', '\r']);
        }
        if index + 1 < lines.len() {
            line = line.trim_end_matches([' ', '\t', '\r']);
        }
        kept.extend((!line.is_empty()).then_some(line));
    }
    kept.join(" ")
}

impl<'t> Node<'t> {
    /// The value of a string literal that is neither a directive nor a JSX attribute.
    pub fn string_value(&self) -> Option<&'t str> {
        self.token().filter(|_| self.kind() == "string")?.strip_prefix('"')?.strip_suffix('"')
    }
}
