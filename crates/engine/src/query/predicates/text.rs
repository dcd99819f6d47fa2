//! Predicates about source text.

use std::sync::Arc;

use testvet_python::{Kind as NodeKind, Node, Truth, words};

use super::{
    Arguments, Capture, Code, Compiled, Kind, Needs, Requirement, decides, kind, of_code, of_two,
};

const OTHER_OR_TEXT: &str = "@capture @other-or-\"text\"";
const REGEX: &str = "@capture \"regex\"";
/// A search of text up to this long costs next to nothing.
const SHORT: usize = 256;

pub(super) const KINDS: &[Kind] = &[
    kind("at", "@capture @other", Needs::Syntax, |it| {
        of_two(it, |_, one, other| (one == other).into())
    }),
    kind("misspells", "@capture \"word\"... [@new]", Needs::Syntax, misspells),
    kind("eq", OTHER_OR_TEXT, Needs::Syntax, equal),
    kind("spells", "@capture @other", Needs::Syntax, spells),
    kind("any-of", "@capture \"text\"...", Needs::Syntax, |arguments| {
        one_of(arguments.capture()?, arguments)
    }),
    kind("match", REGEX, Needs::Syntax, |arguments| {
        let (subject, regexes) = (arguments.capture()?, Arc::new(arguments.regexes()?));
        let own = regexes.clone();
        arguments
            .sift(subject, move |node, _| node.text().len() > SHORT || own.is_match(node.text()));
        Ok(of_code(subject, move |suite, node| {
            let has_effort = suite.resolver.budget.spend(node.text().len() / 64);
            (has_effort && regexes.is_match(node.text())).into()
        }))
    }),
    kind("tidy-match", REGEX, Needs::Syntax, |arguments| {
        let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
        Ok(of_code(subject, move |suite, node| {
            let has_effort = suite.resolver.budget.spend(node.text().len() / 32);
            (has_effort && regexes.is_match(&node.tidy_text())).into()
        }))
    }),
    kind("file-match", REGEX, Needs::Syntax, |arguments| {
        let (subject, regexes) = (arguments.capture()?, Arc::new(arguments.regexes()?));
        let own = regexes.clone();
        arguments.sift(subject, move |node, sites| sites.file_matches(&own, node.module()));
        Ok(decides(move |solver, bindings| {
            let code = bindings.get(subject).and_then(|it| it.node);
            code.map(|it| solver.sites.file_matches(&regexes, it.module())).into()
        }))
    }),
    kind("any-eq", OTHER_OR_TEXT, Needs::Syntax, |it| any_equal(it, Truth::Yes)),
    kind("any-not-eq", OTHER_OR_TEXT, Needs::Syntax, |it| any_equal(it, Truth::No)),
    kind("any-match", REGEX, Needs::Syntax, |it| any_match(it, Truth::Yes)),
    kind("any-not-match", REGEX, Needs::Syntax, |it| any_match(it, Truth::No)),
    kind("resembles", "@capture @other", Needs::Syntax, |it| {
        of_two(it, |_, name, other| resembles(name.text(), other.text()).into())
    }),
    kind("abbreviates", "@capture @other", Needs::Syntax, |it| {
        of_two(it, |_, name, other| abbreviates(name.text(), other.text()).into())
    }),
    kind("names-rather", "@name @capture @other", Needs::Syntax, |arguments| {
        let subjects = [arguments.capture()?, arguments.capture()?, arguments.capture()?];
        Ok(decides(move |_, bindings| {
            match subjects.map(|it| Some(bindings.get(it)?.node?.text())) {
                [Some(name), Some(one), Some(other)] => names_rather(name, one, other).into(),
                _ => Truth::Unknown,
            }
        }))
    }),
    kind("comment", REGEX, Needs::Syntax, |arguments| {
        let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
        Ok(of_code(subject, move |_, node| comments_of(node).any(|it| regexes.is_match(it)).into()))
    }),
];

fn misspells(arguments: &mut Arguments) -> Compiled {
    let (subject, words, gives) =
        (arguments.capture()?, arguments.strings()?, arguments.optional_new());
    let own = words.clone();
    arguments.sift(subject, move |node, _| own.iter().any(|word| is_slip(node.text(), word)));
    Ok(super::searches(move |solver, bindings, next| {
        let Some(node) = bindings.get(subject).and_then(|it| it.node) else {
            return Truth::Unknown;
        };
        let Some(meant) = words.iter().find(|it| is_slip(node.text(), it)) else {
            return Truth::No;
        };
        let meant = solver.say(meant.as_str().into());
        solver.go_on_with(gives, meant, bindings, next)
    }))
}

/// Letter case and underscores aside, a slip is one letter, or two in a long word.
fn is_slip(written: &[u8], word: &str) -> bool {
    let allowed = 1 + word.len() / 11;
    let is_foreign =
        |byte: &&u8| **byte != b'_' && !word.bytes().any(|it| it.eq_ignore_ascii_case(byte));
    let mut foreign = written.iter().filter(is_foreign);
    if written.len().abs_diff(word.len()) > 3 || foreign.nth(allowed).is_some() {
        return false;
    }
    let written = String::from_utf8_lossy(written);
    let plain = |word: &str| word.replace('_', "").to_lowercase();
    written.trim_matches('_') != word
        && strsim::osa_distance(&plain(&written), &plain(word)) <= allowed
}

/// Whether two nodes are the same tokens, whatever their layout and comments.
pub(in crate::query) fn is_spelt_alike(left: Node, right: Node) -> bool {
    left.without_parentheses().is_spelt_as(right.without_parentheses())
}

/// Whether code is that text, as it stands or once it is tidied.
fn is_spelt(node: Node, text: &str) -> bool {
    let (written, text) = (node.text(), text.as_bytes());
    // Tidying takes time, and can only matter where there is space to take out.
    let may_be = || {
        written.first() == text.first()
            && written.last() == text.last()
            && written.len() <= SHORT
            && written.iter().any(u8::is_ascii_whitespace)
    };
    written == text || may_be() && node.tidy_text() == text
}

fn spells(arguments: &mut Arguments) -> Compiled {
    let subjects = [arguments.capture()?, arguments.capture()?];
    Ok(decides(move |solver, bindings| {
        let [Some(code), Some(name)] = subjects.map(|it| bindings.get(it)?.node) else {
            return Truth::No;
        };
        let is_it = |it: Node| {
            matches!(it.kind(), NodeKind::Identifier | NodeKind::Attribute)
                && is_spelt_alike(it, name)
        };
        let has_effort = solver.budget().spend(code.text().len() / 64);
        (has_effort && code.descendants().any(is_it)).into()
    }))
}

fn equal(arguments: &mut Arguments) -> Compiled {
    let subject = arguments.capture()?;
    match arguments.optional_capture() {
        Some(other) => Ok(decides(move |_, bindings| {
            let code = |capture| bindings.get(capture)?.node;
            code(subject).zip(code(other)).map(|(one, other)| is_spelt_alike(one, other)).into()
        })),
        None => one_of(subject, arguments),
    }
}

fn one_of(subject: Capture, arguments: &mut Arguments) -> Compiled {
    let texts = arguments.spellings()?;
    match arguments.code(subject) {
        _ if !texts.iter().all(|it| words(it.as_bytes()).eq([it.as_bytes()])) => {}
        Some(Code::Callee | Code::Method) => {
            arguments.require(Requirement::CalleeWord(texts.clone().into()))
        }
        Some(Code::Other) => arguments.require(Requirement::Word(texts.clone().into())),
        None => {}
    }
    let is_one = move |node: Node| texts.iter().any(|it| is_spelt(node, it));
    let own = is_one.clone();
    arguments.sift(subject, move |node, _| own(node));
    Ok(of_code(subject, move |_, node| is_one(node).into()))
}

/// A predicate that holds if some node of a repeated capture gets the `wanted` answer from a test.
fn of_any_node(
    subject: Capture,
    wanted: Truth,
    test: impl Fn(Node, &super::Bindings) -> Truth + Send + Sync + 'static,
) -> Compiled {
    Ok(decides(move |solver, bindings| {
        let Some(binding) = bindings.get(subject) else { return Truth::No };
        let nodes = binding
            .repeats
            .map_or(binding.node.as_slice(), |index| &solver.repeats[index as usize]);
        nodes.iter().any(|&node| test(node, bindings) == wanted).into()
    }))
}

fn any_equal(arguments: &mut Arguments, wanted: Truth) -> Compiled {
    let subject = arguments.capture()?;
    if let Some(other) = arguments.optional_capture() {
        return of_any_node(subject, wanted, move |node, bindings| {
            bindings
                .get(other)
                .and_then(|it| it.node)
                .map(|other| is_spelt_alike(node, other))
                .into()
        });
    }
    let texts = arguments.spellings()?;
    of_any_node(subject, wanted, move |node, _| texts.iter().any(|it| is_spelt(node, it)).into())
}

fn any_match(arguments: &mut Arguments, wanted: Truth) -> Compiled {
    let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
    of_any_node(subject, wanted, move |node, _| regexes.is_match(node.text()).into())
}

/// The last word of some code, split at underscores and humps, in lower case.
fn parts_of_name(code: &[u8]) -> Vec<Vec<u8>> {
    let name = words(code).last().unwrap_or_default();
    let humps = name.chunk_by(|a, b| !(a.is_ascii_lowercase() && b.is_ascii_uppercase()));
    let parts =
        humps.flat_map(|hump| hump.split(|&byte| byte == b'_')).filter(|part| !part.is_empty());
    parts.map(<[u8]>::to_ascii_lowercase).collect()
}

/// Whether a name holds another, as `mock_load_file` does `"shop.LoadFile"`.
fn resembles(name: &[u8], other: &[u8]) -> bool {
    let (parts, wanted) = (parts_of_name(name), parts_of_name(other).concat());
    let spells_it =
        |first: usize| (first..parts.len()).any(|last| parts[first..=last].concat() == wanted);
    parts.len() < 32 && (0..parts.len()).any(spells_it)
}

/// Whether a name, less its word `mock`, is some parts of another, as `mock_email` is of `send_email`.
fn abbreviates(name: &[u8], other: &[u8]) -> bool {
    let (mut parts, whole) = (parts_of_name(name), parts_of_name(other));
    parts.retain(|it| !it.starts_with(b"mock"));
    !parts.is_empty() && parts.iter().all(|it| whole.contains(it))
}

/// Whether a name has a part that only the first of two dotted names has, and none that only the other has.
fn names_rather(name: &[u8], one: &[u8], other: &[u8]) -> bool {
    let [own, one, other] =
        [name, one, other].map(|code| Vec::from_iter(words(code).flat_map(parts_of_name)));
    let singles_out =
        |a: &[Vec<u8>], b: &[Vec<u8>]| own.iter().any(|it| a.contains(it) && !b.contains(it));
    singles_out(&one, &other) && !singles_out(&other, &one)
}

/// The comments on the lines of the statement that some code is in.
fn comments_of<'a>(code: Node<'a>) -> impl Iterator<Item = &'a [u8]> {
    let module = code.module();
    let own = module.logical_span_at(code.range().start);
    let end = module.line_range(module.line_index().line_of(own.end)).end;
    let later = &module.comments()[module.comments().partition_point(|it| it.start < own.start)..];
    later.iter().take_while(move |comment| comment.start < end).map(|it| &module.text()[it.clone()])
}

#[cfg(test)]
mod tests {
    use super::resembles;

    #[test]
    fn names_resemble_by_whole_parts() {
        assert!(
            resembles(b"mock_load_file", b"'shop.LoadFile'") && resembles(b"MockURL", b"a._url")
        );
        assert!(!resembles(b"mock_reload", b"'shop.load'") && !resembles(b"load", b"''"));
    }
}
