//! Fits a fix's text to its place, by parsing it together with the code around it.
//!
//! The text keeps apart from its neighbours, stays in its statement and its f-string, and has
//! brackets wherever an operand would otherwise be read in another way.

use std::ops::Range;

use bstr::ByteSlice;
use testvet_python::{Kind, Module, Node, is_word_byte};

use super::layout;

/// A run of a fix's text.
#[derive(Clone)]
pub(super) enum Part<'a> {
    /// The rule's own words.
    Literal(Vec<u8>),
    /// One of `[values]`. Whoever configures it supplies its names.
    Value(Vec<u8>),
    Code(Node<'a>),
}

/// The code that some text will stand between.
pub(super) struct Setting<'a> {
    before: Vec<u8>,
    after: Vec<u8>,
    /// The indentation for further statements, if the text may have any.
    indentation: Option<&'a [u8]>,
    place: Node<'a>,
}

pub(super) struct Fitted {
    pub(super) text: Vec<u8>,
    /// The variables that the rule's own words read.
    pub(super) names: Vec<Vec<u8>>,
}

impl<'a> Setting<'a> {
    /// For text that goes near a node, and has the role that it would have between these two.
    pub(super) fn between(before: &str, after: &str, place: Node<'a>) -> Self {
        Self { before: before.into(), after: after.into(), indentation: None, place }
    }

    /// For text that takes a node's place.
    pub(super) fn in_place_of(target: Node<'a>) -> Option<Self> {
        let (module, own) = (target.module(), target.range());
        let around = |span: Range<usize>, opening: &[u8], closing: &[u8]| Self {
            before: [opening, &module.text()[span.start..own.start]].concat(),
            after: [&module.text()[own.end..span.end], closing].concat(),
            indentation: None,
            place: target,
        };
        // An item of a long table is tried without the others.
        for item in target.ancestors().take_while(|it| !it.is_statement()) {
            let Some(table) = item.parent().filter(|it| it.text().len() > 1000) else { continue };
            match table.kind() {
                Kind::List | Kind::Tuple | Kind::Set | Kind::Dictionary if item.is_named() => {
                    return Some(around(item.range(), b"{", b"}"));
                }
                Kind::ArgumentList if item.is_named() => {
                    return Some(around(item.range(), b"f(", b")"));
                }
                _ => {}
            }
        }
        let statement = target.ancestors().find(|&it| stands_alone(it))?;
        let span = layout::logical_span(statement);
        let indentation = layout::line_at(module, span.start).indentation;
        let opening =
            if indentation.is_empty() { Vec::new() } else { [b"if 1:\n", indentation].concat() };
        let mut closing = Vec::new();
        if span == own && statement.parent()?.children().nth(1).is_some() {
            closing = [b"\n", indentation, b"pass"].concat();
        }
        let mut setting = around(span.clone(), &opening, &closing);
        if span == own {
            setting.indentation = Some(indentation);
        }
        Some(setting)
    }

    pub(super) fn fit(&self, parts: &[Part<'a>]) -> Option<Fitted> {
        let quotes = enclosing_quotes(self.place);
        let line_end = layout::line_at(self.place.module(), self.place.range().start).line_end;
        // A rule's further lines are indented from its first, or else as the file needs them.
        for indentation in self.indentation.into_iter().chain([&b""[..]]) {
            let new_line = [line_end, indentation].concat();
            let mut runs = Vec::new();
            for part in parts {
                runs.push(match part {
                    Part::Literal(text) | Part::Value(text) => {
                        self.adapted(text, &quotes)?.replace("\r\n", "\n").replace("\n", &new_line)
                    }
                    Part::Code(node) => node.text().to_vec(),
                });
            }
            if let Some(fitted) = self.with_brackets(parts, runs) {
                return Some(fitted);
            }
        }
        None
    }

    /// The rule's text in a form that the file's encoding, and any f-string around it, can hold.
    fn adapted(&self, text: &[u8], quotes: &[u8]) -> Option<Vec<u8>> {
        // The rule's text is UTF-8, and source is never transcoded.
        if !text.is_ascii() && !is_utf8(self.place.module()) {
            return None;
        }
        if quotes.is_empty() {
            return Some(text.to_vec());
        }
        // Python 3.11 allows none of these in an f-string's braces.
        if text.find_byteset("\\#\r\n").is_some() {
            return None;
        }
        match (quotes, text.contains(&b'"'), text.contains(&b'\'')) {
            (_, false, false) | (b"'", true, false) | (b"\"", false, true) => Some(text.to_vec()),
            (b"\"", true, false) => Some(text.replace("\"", "'")),
            (b"'", false, true) => Some(text.replace("'", "\"")),
            _ => None,
        }
    }

    fn with_brackets(&self, parts: &[Part], mut runs: Vec<Vec<u8>>) -> Option<Fitted> {
        let mut trial = Trial::new(self, &runs);
        for (index, part) in parts.iter().enumerate() {
            let Part::Code(node) = part else { continue };
            if (binds_loosely(node.kind()) || is_wrapped_operand(*node))
                && !trial.as_ref().is_some_and(|it| it.is_unit(&it.runs[index]))
            {
                runs[index] = [b"(", &runs[index][..], b")"].concat();
                trial = Trial::new(self, &runs);
            }
        }
        let mut trial = trial?;
        let whole = trial.runs.first()?.start..trial.runs.last()?.end;
        if !trial.is_unit(&whole) && is_operation(&runs.concat()) {
            runs[0].insert(0, b'(');
            runs.last_mut()?.push(b')');
            trial = Trial::new(self, &runs)?;
        }
        let names = trial.names_in(parts);
        Some(Fitted { text: trial.module.text()[trial.text.clone()].to_vec(), names })
    }
}

fn is_utf8(module: &Module) -> bool {
    let mut top = module.text().lines().take(2).filter(|it| it.trim_ascii().starts_with(b"#"));
    let declares_another = top.any(|line| {
        let line = line.to_ascii_lowercase();
        line.contains_str("coding") && !line.contains_str("utf")
    });
    !declares_another && module.text().is_utf8()
}

/// Whether a node is a statement that can be parsed with nothing but its own lines.
fn stands_alone(node: Node) -> bool {
    node.is_statement()
        && node.kind() != Kind::CaseClause
        && node
            .parent()
            .and_then(|block| block.children().next())
            .is_some_and(|first| layout::logical_span(first).start == first.range().start)
}

/// The kinds of quote that would end an f-string around the node.
fn enclosing_quotes(node: Node) -> Vec<u8> {
    let fields = node.ancestors().skip(1).filter(|it| it.kind() == Kind::Interpolation);
    let mut quotes: Vec<_> = fields.filter_map(|it| it.parent()?.text().last().copied()).collect();
    quotes.dedup();
    quotes
}

fn binds_loosely(kind: Kind) -> bool {
    matches!(
        kind,
        Kind::Await
            | Kind::BinaryOperator
            | Kind::BooleanOperator
            | Kind::ComparisonOperator
            | Kind::ConditionalExpression
            | Kind::ExpressionList
            | Kind::Lambda
            | Kind::NamedExpression
            | Kind::NotOperator
            | Kind::UnaryOperator
            | Kind::Yield
    )
}

/// Whether an operand may be split over lines that only the brackets around it hold together.
fn is_wrapped_operand(node: Node) -> bool {
    matches!(node.kind(), Kind::Attribute | Kind::Call | Kind::ConcatenatedString | Kind::Subscript)
        && node.text().find_byteset("\r\n").is_some()
}

/// Whether some text is one expression with an operator at its top.
fn is_operation(text: &[u8]) -> bool {
    let Ok(module) = Module::new(Default::default(), [b"(", text, b")"].concat()) else {
        return false;
    };
    let root = module.root();
    let inner = root.descendants().nth(3);
    !root.has_error() && inner.is_some_and(|it| it.text() == text && binds_loosely(it.kind()))
}

/// A setting with some text in it, which parses.
struct Trial {
    module: Module,
    /// Where the text is, with any spaces that it needs.
    text: Range<usize>,
    runs: Vec<Range<usize>>,
}

impl Trial {
    fn new(setting: &Setting, runs: &[Vec<u8>]) -> Option<Self> {
        let is_in_string = setting.place.kind() == Kind::StringContent;
        let joins = |left: &[u8], right: &[u8]| match (left.last(), right.first()) {
            _ if is_in_string => false,
            (Some(b'{'), Some(b'{')) => !enclosing_quotes(setting.place).is_empty(),
            (Some(&left), Some(&right)) => {
                is_word_byte(left) && (is_word_byte(right) || b"'\"".contains(&right))
                    || left == right && b"'\"".contains(&left)
            }
            _ => false,
        };
        let mut code = setting.before.clone();
        if joins(&code, &runs.concat()) {
            code.push(b' ');
        }
        let mut spans = Vec::new();
        for run in runs {
            spans.push(code.len()..code.len() + run.len());
            code.extend(run);
        }
        if joins(&code, &setting.after) {
            code.push(b' ');
        }
        let text = setting.before.len()..code.len();
        code.extend(&setting.after);
        let trial = Self { module: Module::new(Default::default(), code).ok()?, text, runs: spans };
        let is_sound = trial.module.mistakes().is_empty()
            && trial.is_well_indented()
            && trial.stays_in(setting);
        if is_sound { Some(trial) } else { None }
    }

    /// The grammar accepts empty blocks and stray indentation.
    fn is_well_indented(&self) -> bool {
        let lines = self.module.logical_lines();
        lines.iter().enumerate().all(|(index, line)| {
            let code = &self.module.text()[line.range()];
            match lines.get(index + 1) {
                Some(next) => code.ends_with(b":") == (next.depth > line.depth),
                // A class's header is parsed without its members.
                None => !code.ends_with(b":") || code.starts_with(b"class"),
            }
        })
    }

    /// Whether the text's statements stay in their block, and its comments hide nothing.
    fn stays_in(&self, setting: &Setting) -> bool {
        let end = self.text.end;
        if self.module.comments().iter().any(|it| it.start < end && end < it.end) {
            return false;
        }
        let starts = self.module.logical_lines().iter().map(|line| line.range().start);
        let mut later = starts.filter(|&start| self.text.start < start && start < end);
        match setting.indentation {
            Some(own) => {
                later.all(|it| layout::line_at(&self.module, it).indentation.starts_with(own))
            }
            None => {
                setting.place.text().find_byteset("\r\n").is_some()
                    && setting.place.kind() == Kind::Block
                    || later.next().is_none()
            }
        }
    }

    /// Whether these bytes are one node, or else only text in a string or comment.
    fn is_unit(&self, span: &Range<usize>) -> bool {
        let holds = |outer: &Range<usize>| outer.start <= span.start && span.end <= outer.end;
        self.module.comments().iter().any(holds)
            || self.module.root().descendants().any(|node| {
                node.range() == *span || node.kind() == Kind::StringContent && holds(&node.range())
            })
    }

    fn names_in(&self, parts: &[Part]) -> Vec<Vec<u8>> {
        let literals = parts.iter().zip(&self.runs).filter(|it| matches!(it.0, Part::Literal(_)));
        let literals: Vec<_> = literals.map(|(_, span)| span).collect();
        let (mut read, mut bound) = (Vec::new(), Vec::new());
        for node in self.module.root().descendants() {
            let own = node.range();
            if !literals.iter().any(|span| span.start <= own.start && own.end <= span.end) {
                continue;
            }
            if node.is_read() {
                read.push(node.text().to_vec());
            } else if node.is_statement() || node.kind() == Kind::Identifier {
                bound.extend(testvet_python::names_bound_by(node));
            }
        }
        read.retain(|name| !bound.contains(&name.as_slice()));
        read
    }
}
