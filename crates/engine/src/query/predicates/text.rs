//! Predicates about source text.

use testvet_python::internal::{Truth, WordPattern};
use testvet_python::{Node, words};

use super::{Arguments, Capture, Compiled, Hint, Kind, Needs, Span, decides, of_outline};

const OTHER_OR_TEXT: &str = "@capture @other-or-\"text\"";
const REGEX: &str = "@capture \"regex\"";

pub(super) const KINDS: &[Kind] = &[
    Kind { name: "eq", usage: OTHER_OR_TEXT, needs: Needs::Syntax, compile: equal },
    Kind {
        name: "any-of",
        usage: "@capture \"text\"...",
        needs: Needs::Syntax,
        compile: |arguments| one_of(arguments.capture()?, arguments),
    },
    Kind {
        name: "match",
        usage: REGEX,
        needs: Needs::Syntax,
        compile: |arguments| {
            let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
            Ok(of_outline(&[subject], None, move |suite, spans| {
                let text = spans[0].text();
                (
                    (suite.resolver.effort.spend(text.len() / 64) && regexes.is_match(text)).into(),
                    None,
                )
            }))
        },
    },
    Kind {
        name: "file-match",
        usage: REGEX,
        needs: Needs::Syntax,
        compile: |arguments| {
            let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
            Ok(of_outline(&[subject], None, move |suite, spans| {
                let text = spans[0].module.text();
                let has_effort = suite.resolver.effort.spend(text.len() / 1024);
                ((has_effort && regexes.is_match(text)).into(), None)
            }))
        },
    },
    Kind {
        name: "any-eq",
        usage: OTHER_OR_TEXT,
        needs: Needs::Syntax,
        compile: |it| any_equal(it, Truth::Yes),
    },
    Kind {
        name: "any-not-eq",
        usage: OTHER_OR_TEXT,
        needs: Needs::Syntax,
        compile: |it| any_equal(it, Truth::No),
    },
    Kind {
        name: "any-match",
        usage: REGEX,
        needs: Needs::Syntax,
        compile: |it| any_match(it, Truth::Yes),
    },
    Kind {
        name: "any-not-match",
        usage: REGEX,
        needs: Needs::Syntax,
        compile: |it| any_match(it, Truth::No),
    },
    Kind {
        name: "resembles",
        usage: "@capture @other",
        needs: Needs::Syntax,
        compile: |arguments| {
            let subjects = [arguments.capture()?, arguments.capture()?];
            Ok(of_outline(&subjects, None, |_, spans| {
                (resembles(spans[0].text(), spans[1].text()).into(), None)
            }))
        },
    },
    Kind {
        name: "comment",
        usage: REGEX,
        needs: Needs::Syntax,
        compile: |arguments| {
            let (subject, regexes) = (arguments.capture()?, arguments.regexes()?);
            Ok(of_outline(&[subject], None, move |_, spans| {
                (comments_of(&spans[0]).any(|it| regexes.is_match(it)).into(), None)
            }))
        },
    },
];

/// Whether two nodes are the same tokens, whatever their layout and comments.
pub(in crate::query) fn is_spelt_alike(left: Node, right: Node) -> bool {
    left.without_parentheses()
        .leaves()
        .map(Node::text)
        .eq(right.without_parentheses().leaves().map(Node::text))
}

fn equal(arguments: &mut Arguments) -> Compiled {
    let subject = arguments.capture()?;
    let Some(other) = arguments.optional_capture() else { return one_of(subject, arguments) };
    let judge = decides(move |_, bindings| {
        let node = |capture: Capture| bindings[capture.0]?.node;
        node(subject).zip(node(other)).map(|(left, right)| is_spelt_alike(left, right)).into()
    });
    // The same tokens have the same words, unless a comment is among them.
    let (_, mut hint) = of_outline(&[subject, other], None, |_, spans| {
        let [left, right] = [spans[0].text(), spans[1].text()];
        let may_be_alike =
            words(left).eq(words(right)) || left.contains(&b'#') || right.contains(&b'#');
        (if may_be_alike { Truth::Unknown } else { Truth::No }, None)
    });
    if let Hint::Outline { is_rough, .. } = &mut hint {
        *is_rough = true;
    }
    Ok((judge, hint))
}

fn one_of(subject: Capture, arguments: &mut Arguments) -> Compiled {
    let texts = arguments.spellings()?;
    let needed = texts.iter().map(|text| words_in(text)).collect();
    let (judge, mut hint) = of_outline(&[subject], None, move |_, spans| {
        (texts.iter().any(|text| text.as_bytes() == spans[0].text()).into(), None)
    });
    if let Hint::Outline { words, .. } = &mut hint {
        *words = Some(needed);
    }
    Ok((judge, hint))
}

/// The words of some text that the source is sure to have as words too.
pub(super) fn words_in(text: &str) -> Vec<WordPattern> {
    if text.contains(['\\', '"', '\'', '#']) {
        return Vec::new();
    }
    let names = words(text.as_bytes()).filter(|word| !word[0].is_ascii_digit());
    names.map(|word| WordPattern::Word(word.into())).collect()
}

/// A predicate that holds if some node of a repeated capture gets the `wanted` answer from a test.
fn of_any_node(
    subject: Capture,
    wanted: Truth,
    test: impl Fn(Node, &super::Bindings) -> Truth + Send + Sync + 'static,
) -> Compiled {
    let judge = decides(move |solver, bindings| {
        let Some(binding) = bindings[subject.0] else { return Truth::No };
        let nodes = binding
            .repeats
            .map_or(binding.node.as_slice(), |index| &solver.repeats[index as usize]);
        nodes.iter().any(|&node| test(node, bindings) == wanted).into()
    });
    Ok((judge, Hint::Nothing))
}

fn any_equal(arguments: &mut Arguments, wanted: Truth) -> Compiled {
    let subject = arguments.capture()?;
    if let Some(other) = arguments.optional_capture() {
        return of_any_node(subject, wanted, move |node, bindings| {
            bindings[other.0].and_then(|it| it.node).map(|other| is_spelt_alike(node, other)).into()
        });
    }
    let texts = arguments.spellings()?;
    of_any_node(subject, wanted, move |node, _| {
        texts.iter().any(|it| it.as_bytes() == node.text()).into()
    })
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

/// The comments on the lines of the statement that some code is in.
fn comments_of<'a>(span: &Span<'a>) -> impl Iterator<Item = &'a [u8]> {
    let module = span.module;
    let own = module
        .logical_line_at(span.range.start)
        .map_or(0..0, |it| module.logical_lines()[it].range());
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
