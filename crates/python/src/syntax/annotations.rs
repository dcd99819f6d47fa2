//! Repairs annotations that are more than types.
//!
//! The grammar takes any `name[...]` in an annotation for a generic type, which can't hold a slice,
//! be called or be an operand. With a number in the name's place, it reads an ordinary subscript.

use super::repair::contents;
use crate::source::Source;
use crate::source::tokens::{Token, tokens};

/// These are so rare that only a file that doesn't parse is searched for them.
pub(super) fn repair(source: &Source, input: &mut [u8]) {
    for line in source.logical_lines() {
        let code = source.flattened(line);
        let tokens: Vec<_> = tokens(&code).collect();
        for index in annotating(&tokens).filter(|&it| starts_an_odd_subscript(&tokens, it)) {
            input[line.range()][tokens[index].start..tokens[index].end()].fill(b'0');
        }
    }
}

/// The indices of the tokens in a statement's annotations, or in the value of a `type` statement.
fn annotating(tokens: &[Token]) -> impl Iterator<Item = usize> {
    let is_function = tokens.iter().take(2).any(|it| it.text == b"def");
    let is_alias = matches!(tokens, [first, name, ..] if first.text == b"type" && name.is_word());
    // A dotted name has an odd number of tokens, unlike `if a` or `class A`.
    let end_of_target = tokens.iter().position(|it| it.text != b"." && !it.is_word());
    let end_of_target =
        end_of_target.filter(|end| end % 2 == 1 && !matches!(tokens[0].text, b"else" | b"try"));
    let (mut is_inside, mut in_parameters) = (false, is_function);
    (0..tokens.len()).filter(move |&index| {
        match (tokens[index].text, tokens[index].depth) {
            (b":", 1) if in_parameters => is_inside = true,
            (b"," | b"=", 1) if in_parameters => is_inside = false,
            (b">", 0) if in_parameters => (is_inside, in_parameters) = (true, false),
            (b":", 0) => (is_inside, in_parameters) = (end_of_target == Some(index), false),
            (b"=", 0) => is_inside = is_alias,
            _ => {}
        }
        is_inside
    })
}

fn starts_an_odd_subscript(tokens: &[Token], index: usize) -> bool {
    let text = |index: usize| tokens.get(index).map_or(b"".as_slice(), |it| it.text);
    if !tokens[index].is_word() || text(index + 1) != b"[" || text(index - 1) == b"." {
        return false;
    }
    let inside = contents(tokens, index + 1);
    let follower = text(index + inside.len() + 3);
    inside.iter().any(|it| it.text == b":")
        || !matches!(follower, b"" | b"," | b"]" | b")" | b"=" | b":" | b"|" | b";")
}

#[cfg(test)]
mod tests {
    use crate::syntax::{Kind, Module};

    #[test]
    fn an_annotation_may_be_any_expression() {
        let annotations = "K[1](a=2); K[1][2]; K[1].x(); K[1] & B; K[1] if a else b; \
            A[int, K[1] > 2]; f4[:, ::2]; A[K[::2]]";
        for annotation in annotations.split("; ") {
            for form in [
                "def f(a=b[1](), x: _ = b[1]()): b[1]()",
                "async def f() -> _: return b[1]()",
                "self.x: _ = b[1]()",
                "type X = _",
            ] {
                let code = form.replace('_', annotation);
                let module = Module::of(&code);
                assert!(module.mistakes().is_empty(), "{code}");
                let mut numbers = module.root().descendants_of_kind(Kind::Integer);
                assert!(numbers.all(|it| it.text() != b"b"), "{code}");
            }
        }
    }
}
