//! Rewrites valid Python that tree-sitter-python gets wrong into code of the same length that it
//! gets right.
//!
//! Only the parser sees the result. Names and literals are always read from the real source, at the
//! same offsets.

use bstr::ByteSlice;

use crate::source::tokens::{Token, tokens};
use crate::source::{BOM, Source, first_word};

/// Stands in for an unpacking `*`. It binds loosely enough, and `parse` turns the node back into a
/// splat.
pub(super) const STAR_STAND_IN: u8 = b'~';

/// The parser's input. Each logical line is one physical line of ASCII, with no comment. With it
/// come the pairs of needless brackets that it lacks.
pub(super) fn parser_input(source: &Source) -> (Vec<u8>, Vec<[usize; 2]>) {
    let mut brackets = Vec::new();
    let mut input = source.without_comments(0..source.text().len());
    if input.starts_with(BOM) {
        input[..BOM.len()].fill(b'\n');
    }
    // With no branch to take, many bytes are replaced at once.
    for byte in &mut input {
        *byte = if *byte == b'\r' { b'\n' } else { *byte };
        *byte = if *byte == b'\\' { b' ' } else { *byte };
    }
    for (line, is_troubled) in source.logical_lines().iter().zip(troubled_lines(source)) {
        let code = source.flattened(line);
        let target = &mut input[line.range()];
        target.copy_from_slice(&code);
        if !code.is_ascii() {
            target.iter_mut().filter(|it| !it.is_ascii()).for_each(|it| *it = b'_');
        }
        if is_troubled {
            repair_line(&tokens(&code).collect::<Vec<_>>(), target);
        }
        for [open, close] in super::brackets::needless_pairs(&code) {
            (target[open], target[close]) = (b' ', b' ');
            brackets.push([open, close].map(|it| line.range().start + it));
        }
    }
    input.push(b'\n');
    (input, brackets)
}

/// Whether each logical line has anything that `repair_line` looks for. Most have nothing.
fn troubled_lines(source: &Source) -> Vec<bool> {
    let may_have_type_parameters = |line| {
        let code = source.code_of(line);
        matches!(first_word(code), b"def" | b"async" | b"class") && code.contains(&b'[')
    };
    let mut lines: Vec<_> =
        (0..source.logical_lines().len()).map(may_have_type_parameters).collect();
    for trouble in ["print", "exec", "type", "lazy", "with", "*", ":="] {
        let found = memchr::memmem::find_iter(source.text(), trouble);
        found.filter_map(|it| source.logical_line_at(it)).for_each(|line| lines[line] = true);
    }
    lines
}

fn repair_line(tokens: &[Token], out: &mut [u8]) {
    let text = |index: usize| tokens.get(index).map_or(b"".as_slice(), |token| token.text);
    let mut openers: Vec<Bracket> = Vec::new();
    let mut blanked_until = 0;
    for (index, token) in tokens.iter().enumerate() {
        let previous = text_before(tokens, index);
        openers.truncate(token.depth);
        match token.text {
            _ if index < blanked_until => {}
            // Python 2's statements, and `type(m).x = v`, which reads as a type alias.
            b"print" | b"exec" => out[token.start] = b'_',
            b"type" if !tokens.get(index + 1).is_some_and(Token::is_word) => {
                out[token.start] = b'_'
            }
            b"lazy"
                if matches!(previous, b"" | b":" | b";")
                    && matches!(text(index + 1), b"import" | b"from") =>
            {
                let keyword = tokens[index + 1];
                out[token.start..keyword.end()].fill(b' ');
                out[token.start..][..keyword.text.len()].copy_from_slice(keyword.text);
            }
            // Defaults of type parameters.
            b"[" if token.depth == 0
                && index >= 2
                && is_definition(text(index - 2), &tokens[index - 1]) =>
            {
                let inside = contents(tokens, index);
                if let Some(close) = tokens.get(index + inside.len() + 1)
                    && inside.iter().any(|token| token.text == b"=")
                {
                    out[token.start..close.end()].fill(b' ');
                    blanked_until = index + inside.len() + 1;
                }
                openers.push(Bracket::Other);
            }
            // The grammar often reads bracketed `with` items as one tuple.
            b"(" if previous == b"with"
                && text(index + contents(tokens, index).len() + 2) == b":" =>
            {
                let inside = contents(tokens, index);
                let is_own = |it: &&Token| it.depth == token.depth + 1;
                if inside.iter().filter(is_own).any(|it| matches!(it.text, b"," | b"as")) {
                    out[token.start] = b' ';
                    out[tokens[index + inside.len() + 1].start] = b' ';
                }
                openers.push(Bracket::Other);
            }
            b"(" | b"[" | b"{" => {
                let unpacks_in_comprehension = text(index + 1) == b"*"
                    && contents(tokens, index)
                        .iter()
                        .any(|inner| inner.depth == token.depth + 1 && inner.text == b"for");
                openers.push(match token.text {
                    _ if unpacks_in_comprehension => Bracket::Comprehension,
                    b"[" if ends_operand(previous) => Bracket::Subscript,
                    b"(" if ends_operand(previous) => Bracket::Call,
                    _ => Bracket::Other,
                });
            }
            b"*" if !ends_operand(previous) && previous != b"*" => {
                blanked_until = index + 1 + repair_star(tokens, index, &openers, out);
            }
            [b'"' | b'\'', ..] => repair_formats(token, out),
            _ => {}
        }
    }
}

/// In `f"{title:=^80}"`, the `:=` starts a format. It is an assignment only in brackets.
fn repair_formats(string: &Token, out: &mut [u8]) {
    for at in string.text.find_iter(":=") {
        let field = string.text[..at].rsplit_str("{").next().unwrap_or_default();
        let count = |brackets: &[u8]| field.iter().filter(|it| brackets.contains(it)).count();
        if count(b"([") == count(b")]") {
            out[string.start + at + 1] = b'_';
        }
    }
}

/// Repairs a `*` that unpacks. Returns how many of the tokens after it were overwritten by a name.
fn repair_star(tokens: &[Token], index: usize, openers: &[Bracket], out: &mut [u8]) -> usize {
    let (star, previous) = (tokens[index].start, text_before(tokens, index));
    let Some(next) = tokens.get(index + 1) else { return 0 };
    let is_a_name = next.is_word() && !matches!(out.get(next.end()), Some(b'"' | b'\''));
    match (openers.last(), next.text) {
        (Some(Bracket::Comprehension), b"*") if previous == b"{" => {
            out[star] = b'0';
            out[next.start] = b':';
        }
        (_, b"*" | b"," | b";") => {}
        // Of the starred targets, the grammar is sure only of a name. So it gets one.
        _ if openers.iter().all(|it| matches!(it, Bracket::Other))
            && is_in_target(tokens, index) =>
        {
            if let operand @ [first, .., last] = operand_after(tokens, index) {
                out[first.start..last.end()].fill(b'_');
                return operand.len();
            }
        }
        (Some(Bracket::Comprehension), _) if matches!(previous, b"(" | b"[" | b"{") => {
            out[star] = STAR_STAND_IN;
        }
        // Outside displays and calls, the grammar only unpacks plain names.
        (None | Some(Bracket::Subscript), _) if !is_a_name && previous != b"except" => {
            out[star] = STAR_STAND_IN;
        }
        _ => {}
    }
    0
}

fn text_before<'a>(tokens: &[Token<'a>], index: usize) -> &'a [u8] {
    if index == 0 { b"" } else { tokens[index - 1].text }
}

enum Bracket {
    Call,
    Subscript,
    /// One that starts by unpacking, as Python 3.15 allows.
    Comprehension,
    Other,
}

/// Whether a token is left of an assignment's `=`, or between `for` and `in`.
fn is_in_target(tokens: &[Token], index: usize) -> bool {
    let keyword = tokens[..index].iter().rfind(|it| matches!(it.text, b"for" | b"in"));
    let rest = &tokens[index..];
    let sign = rest.iter().position(|it| it.depth == 0 && matches!(it.text, b"=" | b":" | b";"));
    let assigns = sign.is_some_and(|at| {
        rest[at].text == b"="
            && !matches!(rest[at - 1].text, b"<" | b">" | b"!")
            && rest.get(at + 1).is_some_and(|it| it.text != b"=")
    });
    assigns || keyword.is_some_and(|it| it.text == b"for")
}

/// The tokens of the target that follows a `*`.
fn operand_after<'t, 'a>(tokens: &'t [Token<'a>], star: usize) -> &'t [Token<'a>] {
    let (after, depth) = (&tokens[star + 1..], tokens[star].depth);
    let ends_it = |it: &Token| {
        it.depth < depth || it.depth == depth && matches!(it.text, b"," | b"=" | b"in")
    };
    &after[..after.iter().position(ends_it).unwrap_or(0)]
}

fn is_definition(keyword: &[u8], name: &Token) -> bool {
    matches!(keyword, b"def" | b"class" | b"type") && name.is_word() && ends_operand(name.text)
}

/// The tokens between the bracket at `open` and its partner.
pub(super) fn contents<'t, 'a>(tokens: &'t [Token<'a>], open: usize) -> &'t [Token<'a>] {
    let after = &tokens[open + 1..];
    &after[..after.iter().take_while(|token| token.depth > tokens[open].depth).count()]
}

/// Whether a `*` after this token multiplies, and a `[` subscripts.
pub(super) fn ends_operand(token: &[u8]) -> bool {
    match token {
        b"" | b"return" | b"yield" | b"in" | b"import" | b"lambda" | b"except" | b"case"
        | b"else" | b"if" | b"for" | b"and" | b"or" | b"not" | b"assert" => false,
        [first, ..] => crate::source::is_word_byte(*first) || b")]}\"'.".contains(first),
    }
}
