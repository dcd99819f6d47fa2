//! The values of number and string literals.

use super::{Kind, Node};

/// In a string's known text, stands for a part that is unknown. Source can't hold this byte.
pub(crate) const GAP: u8 = 0;

impl<'a> Node<'a> {
    /// The value of a string literal, if that is just the text between its quotes.
    pub(crate) fn verbatim_string(self) -> Option<&'a [u8]> {
        let content = self.children().nth(1).filter(|it| it.kind() == Kind::StringContent)?;
        let is_special = |byte: &u8| matches!(byte, b'\\' | b'\r' | b'{' | b'}');
        if self.text().iter().any(is_special) { None } else { Some(content.text()) }
    }

    /// The value of a string literal that has no field.
    pub(crate) fn string(self) -> Option<Vec<u8>> {
        if self.kind() != Kind::String || self.children_of_kind(Kind::Interpolation).count() > 0 {
            return None;
        }
        let mut value = Vec::new();
        for content in self.children_of_kind(Kind::StringContent) {
            push_content(self.first_child()?.text(), content.text(), &mut value);
        }
        Some(value)
    }
}

pub(crate) fn integer(text: &[u8]) -> Option<i64> {
    if let Ok(plain) = str::from_utf8(text).ok()?.parse() {
        return Some(plain);
    }
    let digits = str::from_utf8(text).ok()?.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (10, digits.as_str()),
    };
    i64::from_str_radix(digits, radix).ok()
}

/// Appends the value of a run of string content. `opener` is the string's prefix and quote.
pub(crate) fn push_content(opener: &[u8], mut content: &[u8], out: &mut Vec<u8>) {
    let has_prefix =
        |letters: &[u8]| opener.iter().any(|byte| letters.contains(&byte.to_ascii_lowercase()));
    let (is_raw, is_interpolated) = (has_prefix(b"r"), has_prefix(b"ft"));
    loop {
        let plain =
            content.iter().take_while(|byte| !matches!(byte, b'\\' | b'\r' | b'{' | b'}')).count();
        out.extend(&content[..plain]);
        content = &content[plain..];
        let (byte, length) = match *content {
            [] => return,
            [b'\r', b'\n', ..] => (Some(b'\n'), 2),
            [b'\r', ..] => (Some(b'\n'), 1),
            [brace @ (b'{' | b'}'), next, ..] if is_interpolated && next == brace => {
                (Some(brace), 2)
            }
            [b'\\', _, ..] if !is_raw => escape(content),
            [byte, ..] => (Some(byte), 1),
        };
        out.extend(byte);
        content = &content[length.min(content.len())..];
    }
}

/// The byte that an escape stands for, and its length. Anything but ASCII is a gap.
fn escape(text: &[u8]) -> (Option<u8>, usize) {
    let coded = |digits: std::ops::Range<usize>, radix| {
        let code = text
            .get(digits.clone())
            .and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, radix).ok());
        (Some(code.filter(u8::is_ascii).unwrap_or(GAP)), digits.end)
    };
    match text[1] {
        b'\r' if text.get(2) == Some(&b'\n') => (None, 3),
        b'\n' | b'\r' => (None, 2),
        b'n' => (Some(b'\n'), 2),
        b'r' => (Some(b'\r'), 2),
        b't' => (Some(b'\t'), 2),
        quoted @ (b'\\' | b'\'' | b'"') => (Some(quoted), 2),
        b'x' => coded(2..4, 16),
        b'u' => coded(2..6, 16),
        b'U' => coded(2..10, 16),
        b'0'..=b'7' => coded(
            1..1 + text[1..].iter().take(3).take_while(|byte| (b'0'..=b'7').contains(byte)).count(),
            8,
        ),
        b'N' => (Some(GAP), memchr::memchr(b'}', text).map_or(2, |close| close + 1)),
        b'a' | b'b' | b'f' | b'v' => (Some(GAP), 2),
        _ => (Some(b'\\'), 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_in_every_base() {
        let values =
            ["0X1_f", "0o17", "0b11", "1_000", "00", "1j"].map(|text| integer(text.as_bytes()));
        assert_eq!(values, [Some(31), Some(15), Some(3), Some(1000), Some(0), None]);
    }

    #[test]
    fn strings_follow_their_prefix() {
        let value = |opener: &str, content: &str| {
            let mut out = Vec::new();
            push_content(opener.as_bytes(), content.as_bytes(), &mut out);
            String::from_utf8(out).unwrap()
        };
        assert_eq!(value("'", "a\\x41\\101\\n\\d\\\r\nb\r\n{{"), "aAA\n\\db\n{{");
        assert_eq!(value("'", "a\\N{EM DASH}b"), "a\0b");
        assert_eq!(value("Rf'", "\\n{{"), "\\n{");
    }
}
