//! A file without its functions' bodies and its docstrings, which are most of a library.

use super::Source;
use super::pieces::PieceKind;

impl Source {
    /// Python with the same imports, classes, headers and assignments. Offsets don't carry over.
    pub(crate) fn skeleton(&self) -> Vec<u8> {
        let mut text = Vec::new();
        for piece in &self.pieces {
            let body = piece.header + 1;
            match piece.kind {
                PieceKind::Function if body < piece.lines.end => {
                    for line in piece.lines.start..body {
                        self.copy_line(line, None, &mut text);
                    }
                    self.copy_line(body, Some(b"pass"), &mut text);
                }
                PieceKind::Statement if self.is_docstring(piece.header) => {
                    self.copy_line(piece.header, Some(b"pass"), &mut text);
                }
                _ => {
                    for line in piece.lines.clone() {
                        self.copy_line(line, None, &mut text);
                    }
                }
            }
        }
        text
    }

    fn is_docstring(&self, index: usize) -> bool {
        let (line, quotes) = (&self.lines[index], b"\"\"\"");
        let code = &self.text[line.range()];
        !line.is_divided && code.starts_with(quotes) && code.ends_with(quotes)
    }

    /// Copies a logical line's indentation, and then its code or a stand-in.
    fn copy_line(&self, index: usize, stand_in: Option<&[u8]>, text: &mut Vec<u8>) {
        let own = self.lines[index].range();
        let before = self.text[..own.start].iter().rev();
        let indent = before.take_while(|byte| matches!(byte, b' ' | b'\t')).count();
        text.extend(&self.text[own.start - indent..own.start]);
        text.extend(stand_in.unwrap_or(&self.text[own]));
        text.push(b'\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bodies_docstrings_and_comments_go() {
        let code = "\u{feff}import a\r\nclass B(a.C):\n\t\"\"\"Text.\"\"\"\n\tx = 1  # one\n\t@d\n\
                    \tdef f(self,\n  y):\n\t\tif y:\n\t\t\tz\n\tdef g(self): return 2\n";
        let kept = "import a\nclass B(a.C):\n\tpass\n\tx = 1\n\t@d\n\
                    \tdef f(self,\n  y):\n\t\tpass\n\tdef g(self): return 2\n";
        assert_eq!(String::from_utf8(Source::of(code).skeleton()).unwrap(), kept);
    }
}
