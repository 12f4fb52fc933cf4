//! Turns each tool's way of naming a place in a file into lines and characters.

use crate::base::text::split_bom;

/// A line and a column, both counted from 1. Only `\n` ends a line, and a byte order mark takes no column.
pub type Place = (u32, u32);

pub struct Places<'a> {
    mark_length: usize,
    text: &'a str,
}

impl<'a> Places<'a> {
    pub fn new(source: &'a str) -> Self {
        let (mark, text) = split_bom(source);
        Self { mark_length: mark.len(), text }
    }

    /// For a count of bytes from the start of the file, its mark included.
    pub fn at_byte(&self, offset: usize) -> Place {
        let offset = self.text.floor_char_boundary(offset.saturating_sub(self.mark_length));
        let before = &self.text[..offset];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() as u32 + 1, line.chars().count() as u32 + 1)
    }

    /// For a count of UTF-16 units after the mark. `None` if it lies outside the text, or inside a character.
    pub fn at_unit(&self, offset: i64) -> Option<Place> {
        let mut units = 0;
        for (byte, character) in self.text.char_indices().chain([(self.text.len(), ' ')]) {
            if units == offset {
                return Some(self.at_byte(self.mark_length + byte));
            }
            units += character.len_utf16() as i64;
        }
        None
    }

    /// For a place as JavaScript counts it: in UTF-16 units, and with three more characters that end a line.
    pub fn at_javascript_place(&self, wanted: Place) -> Place {
        let mut place = (1, 1);
        for (byte, character) in self.text.char_indices() {
            if place >= wanted {
                return self.at_byte(self.mark_length + byte);
            }
            let ends_line = matches!(character, '\n' | '\u{2028}' | '\u{2029}')
                || character == '\r' && !self.text[byte..].starts_with("\r\n");
            place =
                if ends_line { (place.0 + 1, 1) } else { (place.0, place.1 + character.len_utf16() as u32) };
        }
        self.at_byte(self.mark_length + self.text.len())
    }

    /// `text` with the line ends of this file, where all of those are CRLF.
    pub fn with_line_ends(&self, text: &str) -> String {
        let line_ends = self.text.matches('\n').count();
        if line_ends > 0 && self.text.matches("\r\n").count() == line_ends {
            text.replace("\r\n", "\n").replace('\n', "\r\n")
        } else {
            text.to_owned()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_counting_finds_the_same_character() {
        let source = "\u{feff}a;\r\n'é😀\u{2028}'; x\r\n";
        let places = Places::new(source);
        assert_eq!(places.at_byte(source.find('x').unwrap()), (2, 8));
        assert_eq!(places.at_unit(12), Some((2, 8)));
        assert_eq!(places.at_javascript_place((3, 4)), (2, 8));
        assert_eq!(places.at_unit(15), Some((3, 1)));
        assert_eq!([-1, 7, 16].map(|offset| places.at_unit(offset)), [None; 3]);
        assert_eq!(places.with_line_ends("{\n}\r\n"), "{\r\n}\r\n");
    }
}
