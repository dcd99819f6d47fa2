//! Whether a pattern's shape could fit a skim. What a skim doesn't show is taken to fit.

use bstr::ByteSlice;
use testvet_python::internal::Skim;
use testvet_python::{Field, Kind};

use super::screen::{Bound, Bounds, Next, Screen};
use super::sketch::{Listing, Run, SkimId};
use crate::query::pattern::{Element, Form, NodeTest, is_token, name_of};
use crate::query::{Capture, Pattern};

/// The listing that has every node at which a pattern can start. `None` if that may span lines and
/// is in no listing.
pub(super) fn listing_for(pattern: &Pattern) -> Option<Listing> {
    let mut listings = Vec::new();
    pattern.shape.root.each_first(&mut |test| {
        listings.push(match test {
            NodeTest::Kind(kind) if Skim::is_statement_part(kind.kind()) => {
                Some(Listing::Statements)
            }
            NodeTest::Kind(kind) if kind.kind() == Kind::Call => Some(Listing::Calls),
            NodeTest::Kind(kind) if is_on_one_line(kind.kind()) => Some(Listing::Lines),
            _ => None,
        });
    });
    listings.dedup();
    match listings[..] {
        [only] if pattern.shape.is_rooted => only,
        _ => None,
    }
}

fn is_on_one_line(kind: Kind) -> bool {
    use Kind::*;
    !matches!(kind, Module | Block | MatchStatement | CaseClause | Error | Other)
}

/// Text that each node of a kind has.
fn keyword_of(kind: Kind) -> &'static str {
    use Kind::*;
    match kind {
        AssertStatement => "assert",
        Await => "await",
        ClassDefinition => "class",
        ConditionalExpression | IfClause | IfStatement => "if",
        DeleteStatement => "del",
        ExceptClause => "except",
        ForInClause | ForStatement | GeneratorExpression | ListComprehension => "for",
        FunctionDefinition => "def",
        GlobalStatement => "global",
        ImportFromStatement | ImportStatement => "import",
        Lambda => "lambda",
        RaiseStatement => "raise",
        ReturnStatement => "return",
        TryStatement => "try",
        WhileStatement => "while",
        WithStatement => "with",
        Yield => "yield",
        Call => "(",
        _ => "",
    }
}

/// Whether an element always matches one of the children that a skim lists.
fn is_plain(element: &Element, parent: Option<Kind>) -> bool {
    use Kind::*;
    let has_annotations = matches!(
        parent,
        Some(
            FunctionDefinition
                | ClassDefinition
                | Assignment
                | TypedParameter
                | TypedDefaultParameter
        )
    );
    let field = element.field.map(|it| it.field());
    let is_listed = match &element.form {
        _ if matches!(field, Some(Field::Other | Field::Operator | Field::Operators)) => false,
        Form::Node { test: NodeTest::Kind(kind), .. } if is_token(*kind) => false,
        Form::Node { test: NodeTest::Kind(kind), .. } if kind.kind() != Other => {
            kind.kind() != Error
        }
        Form::Node { test: NodeTest::Kind(_) | NodeTest::Named, .. } => {
            field.is_some() || !has_annotations
        }
        Form::Node { .. } => false,
        Form::Choice(parts) | Form::Group(parts) => {
            parts.iter().all(|it| is_plain(it, if field.is_some() { Option::None } else { parent }))
        }
    };
    is_listed && element.is_single()
}

/// Whether some code has the keyword or punctuation that an element asks for, if it does.
fn has_token(element: &Element, text: &[u8]) -> bool {
    match &element.form {
        _ if element.quantifier.is_optional => true,
        Form::Node { test: NodeTest::Kind(kind), .. } if is_token(*kind) => {
            name_of(*kind).split(' ').all(|word| text.contains_str(word))
        }
        Form::Choice(options) => options.iter().any(|it| has_token(it, text)),
        _ => true,
    }
}

/// The children of one node that are still to be matched.
#[derive(Clone, Copy)]
struct Siblings<'p> {
    parent: SkimId,
    elements: &'p [Element],
    children: Run,
    is_closed: bool,
    /// The element before matched the child before, or there is none of either.
    is_in_step: bool,
}

impl<'v, 'a> Screen<'v, 'a> {
    /// Calls `next` for each way in which an element could be a skim.
    pub(super) fn element(
        &mut self,
        element: &Element,
        id: SkimId,
        slots: &[Capture],
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let skim = self.sketch.get(id);
        if let Form::Node { test: NodeTest::Kind(wanted), .. } = element.form {
            let fits = match skim.kind {
                Some(kind) => kind == wanted.kind(),
                None => skim.text().contains_str(keyword_of(wanted.kind())),
            };
            if !fits {
                return false;
            }
        }
        if self.is_spent() {
            return true;
        }
        let mut bind = |screen: &mut Self, bounds: &mut Bounds| {
            for slot in &element.captures {
                bounds[slots[usize::from(slot.0)].0] = Some(Bound::Code(id));
            }
            next(screen, bounds)
        };
        match &element.form {
            Form::Choice(options) | Form::Group(options) => options.iter().any(|option| {
                let is_in_field =
                    option.field.is_none_or(|it| skim.kind.is_none() || it.field() == skim.field);
                is_in_field && self.element(option, id, slots, &mut bounds.clone(), &mut bind)
            }),
            Form::Node { children, absent, .. } if children.is_empty() && absent.is_empty() => {
                bind(self, bounds)
            }
            Form::Node { children: elements, absent, is_closed, .. } => {
                let Some(children) = self.sketch.children(id) else {
                    return elements.iter().all(|it| self.blur(it, id, slots, bounds))
                        && bind(self, bounds);
                };
                let is_present = |field: Field| {
                    field != Field::Other
                        && children.clone().any(|it| self.sketch.get(it).field == field)
                };
                if absent.iter().any(|it| is_present(it.field())) {
                    return false;
                }
                let siblings = Siblings {
                    parent: id,
                    elements,
                    children,
                    is_closed: *is_closed,
                    is_in_step: true,
                };
                self.siblings(siblings, slots, bounds, &mut bind)
            }
        }
    }

    /// Binds all that an element captures to any node in a skim. False if it can't be there.
    pub(super) fn blur(
        &mut self,
        element: &Element,
        id: SkimId,
        slots: &[Capture],
        bounds: &mut Bounds,
    ) -> bool {
        let skim = self.sketch.get(id);
        element.each_slot(&mut |slot| {
            bounds[slots[usize::from(slot.0)].0] = Some(Bound::Code(self.sketch.blurred(id)))
        });
        // A compound statement's own keywords are in its header.
        let is_compound = skim.kind.is_some_and(Skim::has_block);
        has_token(
            element,
            if is_compound { Skim::of_line(skim.module, skim.line()) } else { skim }.text(),
        )
    }

    fn siblings(
        &mut self,
        siblings: Siblings,
        slots: &[Capture],
        bounds: &mut Bounds,
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let Siblings { parent, mut children, is_in_step, .. } = siblings;
        let Some((first, elements)) = siblings.elements.split_first() else {
            let is_followed = siblings.is_closed && is_in_step && children.next().is_some();
            return !is_followed && next(self, bounds);
        };
        if !is_plain(first, self.sketch.get(parent).kind) {
            let rest = Siblings { elements, is_in_step: false, ..siblings };
            return self.blur(first, parent, slots, bounds)
                && self.siblings(rest, slots, bounds, next);
        }
        while let Some(child) = children.next() {
            let rest = Siblings { elements, children, is_in_step: true, ..siblings };
            let mut go_on =
                |screen: &mut Self, bounds: &mut Bounds| screen.siblings(rest, slots, bounds, next);
            let is_in_field =
                first.field.is_none_or(|it| it.field() == self.sketch.get(child).field);
            if is_in_field && self.element(first, child, slots, bounds, &mut go_on) {
                return true;
            }
            if first.is_anchored && is_in_step {
                break;
            }
        }
        false
    }
}
