//! The keywords and punctuation that code must have for an element to match in it.

use smallvec::SmallVec;
use testvet_python::Kind;
use testvet_python::internal::{Tag, Tags};

use super::{Element, Form, NodeTest, is_token, name_of};

/// The code has one lexeme out of each of these sets.
#[derive(Default, Clone)]
pub(crate) struct Marks(SmallVec<[Tags; 3]>);

impl Marks {
    pub(super) fn of(form: &Form) -> Self {
        let mut marks = Self::default();
        match form {
            Form::Node { test, children, .. } => {
                if let NodeTest::Kind(kind) = *test {
                    marks.add(if is_token(kind) {
                        Tags::of_token(name_of(kind))
                    } else {
                        tags_of(kind.kind())
                    });
                    marks.add(separator_of(kind.kind(), children));
                }
                marks.add_all(children);
            }
            Form::Group(parts) => marks.add_all(parts),
            Form::Choice(options) => {
                let of_option = |it: &Element| it.required_marks().first().copied();
                marks.add(options.iter().map(of_option).collect());
            }
        }
        marks
    }

    fn add(&mut self, tags: Option<Tags>) {
        self.0.extend(tags.filter(|it| !self.0.contains(it)));
    }

    fn add_all(&mut self, parts: &[Element]) {
        for &tags in parts.iter().flat_map(Element::required_marks) {
            self.add(Some(tags));
        }
    }

    pub(crate) fn sets(&self) -> &[Tags] {
        &self.0
    }

    pub(crate) fn are_among(&self, tags: Tags) -> bool {
        self.0.iter().all(|&wanted| tags.has_any(wanted))
    }
}

impl Element {
    fn required_marks(&self) -> &[Tags] {
        if self.quantifier.is_optional { &[] } else { self.marks.sets() }
    }
}

/// What stands between two named children.
fn separator_of(kind: Kind, children: &[Element]) -> Option<Tags> {
    let is_named = |it: &&Element| match it.form {
        Form::Node { test: NodeTest::Kind(kind), .. } => !is_token(kind),
        Form::Node { test, .. } => test == NodeTest::Named,
        _ => false,
    };
    let count = children.iter().filter(|it| it.is_single()).filter(is_named).count();
    let has_commas = matches!(kind, Kind::AssertStatement | Kind::ArgumentList | Kind::Tuple);
    if has_commas && count > 1 { Some(Tags::of(&[Tag::Comma])) } else { None }
}

fn tags_of(kind: Kind) -> Option<Tags> {
    use Kind::*;
    Some(Tags::of(match kind {
        ArgumentList | Call | ParenthesizedExpression | Tuple => &[Tag::Parenthesis],
        AsPattern => &[Tag::As],
        AssertStatement => &[Tag::Assert],
        Attribute => &[Tag::Dot],
        AugmentedAssignment => &[Tag::Update],
        Await => &[Tag::Await],
        BooleanOperator => &[Tag::And, Tag::Or],
        BreakStatement => &[Tag::Break],
        ClassDefinition => &[Tag::Class],
        ComparisonOperator => &[Tag::Comparison, Tag::In, Tag::Is],
        ConcatenatedString | String => &[Tag::String, Tag::FormatString],
        ConditionalExpression | IfClause | IfStatement => &[Tag::If],
        ContinueStatement => &[Tag::Continue],
        DecoratedDefinition | Decorator => &[Tag::At],
        DeleteStatement => &[Tag::Del],
        Dictionary | Set => &[Tag::Brace],
        DictionaryComprehension | GeneratorExpression | ListComprehension | SetComprehension => {
            &[Tag::For]
        }
        ElseClause => &[Tag::Else],
        ExceptClause => &[Tag::Except],
        False => &[Tag::False],
        FinallyClause => &[Tag::Finally],
        ForInClause | ForStatement => &[Tag::For],
        FunctionDefinition => &[Tag::Def],
        GlobalStatement => &[Tag::Global],
        ImportFromStatement | ImportStatement => &[Tag::Import],
        KeywordArgument => &[Tag::Assign],
        Lambda => &[Tag::Lambda],
        List | Subscript => &[Tag::Bracket],
        NotOperator => &[Tag::Not],
        RaiseStatement => &[Tag::Raise],
        ReturnStatement => &[Tag::Return],
        True => &[Tag::True],
        TryStatement => &[Tag::Try],
        WhileStatement => &[Tag::While],
        WithStatement => &[Tag::With],
        Yield => &[Tag::Yield],
        _ => return Option::None,
    }))
}
