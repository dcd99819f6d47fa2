//! The brackets that a formatter puts around a statement's whole condition or value.
//!
//! ```python
//! assert (
//!     total is not None
//! ), (
//!     "no total"
//! )
//! ```
//!
//! They are left out of the tree, so that no rule has to know how long a line was.

use super::parse::FlatNode;
use crate::source::tokens::{Token, tokens};

/// What such a bracket may follow.
const LEADS: [&[u8]; 12] = [
    b"=", b",", b"assert", b"return", b"raise", b"if", b"elif", b"while", b"for", b"in", b"with",
    b"except",
];

/// The offsets of each pair in a logical line.
pub(super) fn needless_pairs(line: &[u8]) -> Vec<[usize; 2]> {
    let is_led = |at: usize| LEADS.iter().any(|it| line[..at].trim_ascii_end().ends_with(it));
    if !memchr::memchr_iter(b'(', line).any(is_led) {
        return Vec::new();
    }
    let all: Vec<_> = tokens(line).collect();
    let outermost: Vec<_> = (0..all.len()).filter(|&it| all[it].depth == 0).collect();
    let words: Vec<_> = outermost.iter().map(|&it| all[it].text).collect();
    let mut pairs = Vec::new();
    for at in (1..words.len()).filter(|&at| words[at] == b"(") {
        if let [_, b")", after @ ..] = &words[at..]
            && is_whole_part(&words[..at], after.first().copied().unwrap_or(b";"))
        {
            let mut wrapped = &all[outermost[at]..=outermost[at + 1]];
            while let [open, inside @ .., close] = wrapped
                && open.text == b"("
                && is_one_expression(inside, open.depth + 1)
            {
                pairs.push([open.start, close.start]);
                wrapped = inside;
            }
        }
    }
    pairs
}

/// Whether what stands between some tokens and the next one is all of a condition or a value.
fn is_whole_part(before: &[&[u8]], next: &[u8]) -> bool {
    match (before, next) {
        ([.., b"=" | b"!" | b"<" | b">", b"="], _) => false,
        ([.., b"=" | b"assert" | b"return" | b"raise"] | [b"assert", .., b","], b";") => true,
        ([.., b"assert"], b",") | ([b"except"], b"as") | ([b"for"], b"in") => true,
        ([b"if" | b"elif" | b"while" | b"with" | b"except"], b":") => true,
        ([b"for", target @ .., b"in"], b":") => !target.contains(&&b"in"[..]),
        _ => false,
    }
}

/// Whether tokens mean the same without the brackets around them, as a tuple or a generator doesn't.
fn is_one_expression(inside: &[Token], depth: usize) -> bool {
    let own = || inside.iter().filter(|it| it.depth == depth).map(|it| it.text);
    let is_walrus = own().zip(own().skip(1)).any(|pair| matches!(pair, (b":", b"=")));
    inside.first().is_some_and(|it| it.text != b"*")
        && inside.iter().all(|it| it.depth >= depth)
        && !is_walrus
        && !own().any(|it| matches!(it, b"," | b";" | b"for" | b"yield" | b"as"))
}

/// Makes a statement, and all that ends with it, reach to its closing bracket again.
pub(super) fn take_in(nodes: &mut [FlatNode], pairs: &[[usize; 2]]) {
    for &[open, close] in pairs {
        let lead = nodes.partition_point(|it| (it.start as usize) < open).saturating_sub(1);
        let mut outer = nodes[lead].parent as usize;
        while nodes[outer].end as usize <= close {
            nodes[outer].end = close as u32 + 1;
            outer = nodes[outer].parent as usize;
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::syntax::{Kind, Module};

    /// The brackets that stay in the tree.
    fn kept(code: &str) -> usize {
        let module = Module::of(code);
        assert!(module.mistakes().is_empty(), "{code}");
        let statement = module.root().first_child().unwrap();
        assert_eq!(statement.text(), code.as_bytes());
        statement.descendants_of_kind(Kind::ParenthesizedExpression).count()
    }

    #[test]
    fn only_brackets_that_change_nothing_are_left_out() {
        for code in [
            "assert(a or b)",
            "assert (\n  a  # why\n), (\n  'b'\n)",
            "a = b = ((lambda: c))",
            "def f():\n if (a):\n  return (\n   b\n  )",
            "for (a) in (b):\n  a += (1)",
            "try: a\nexcept (B) as c: raise (d)",
        ] {
            assert_eq!(kept(code), 0, "{code}");
        }
        for code in ["a == (b or c)", "a = (b or c).d", "a = (b := c)", "a = (yield)", "a = b, (c)"]
        {
            assert_eq!(kept(code), 1, "{code}");
        }
        assert_eq!(kept("a = ((b) + (c))"), 2);
    }

    #[test]
    fn a_tuple_stays_one() {
        let module = Module::of("assert (a, 'b')");
        assert!(module.root().has(Kind::Tuple));
    }
}
