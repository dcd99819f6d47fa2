//! Whether a pattern's shape could fit a skim. What a skim doesn't show is taken to fit.

use std::sync::LazyLock;

use testvet_python::internal::{FieldId, KindSet, Skim};
use testvet_python::{Field, Kind};

use super::sketch::{Listing, Run, SkimId};
use super::{Bound, Next, Screen};
use crate::query::pattern::{Element, Form, NodeTest, is_token};
use crate::query::{Capture, Pattern};

/// The listings that have every node at which a pattern can start. `None` if that may span lines
/// and is in no listing.
pub(super) fn listings_for(pattern: &Pattern) -> Option<impl Iterator<Item = Listing> + use<>> {
    static KINDS: LazyLock<[(Listing, KindSet); 3]> = LazyLock::new(|| {
        let statements = KindSet::of_all(Skim::is_statement_part);
        let calls = KindSet::of(Kind::Call);
        let others = KindSet::of_all(is_on_one_line).without(statements | calls);
        [(Listing::Statements, statements), (Listing::Calls, calls), (Listing::Lines, others)]
    });
    let first = pattern.shape.root.first_kinds;
    let unlisted = KINDS.iter().fold(first, |rest, &(_, kinds)| rest.without(kinds));
    if !pattern.shape.is_rooted || !unlisted.is_empty() {
        return None;
    }
    Some(KINDS.iter().filter(move |(_, kinds)| first.has_any(*kinds)).map(|it| it.0))
}

fn is_on_one_line(kind: Kind) -> bool {
    use Kind::*;
    !matches!(kind, Module | Block | MatchStatement | CaseClause | Error | Other)
}

/// Whether an element always matches one of the children that a skim lists.
fn is_plain(element: &Element, parent: Option<Kind>) -> bool {
    use Kind::*;
    if !element.is_single() {
        return false;
    }
    let field = element.field.map(|it| it.field());
    match &element.form {
        _ if matches!(field, Some(Field::Other | Field::Operator | Field::Operators)) => false,
        Form::Node { .. } if !element.first_kinds.has(Other) => !element.first_kinds.has(Error),
        Form::Node { test: NodeTest::Kind(kind), .. } if is_token(*kind) => false,
        Form::Node { test: NodeTest::Kind(_) | NodeTest::Named, .. } => {
            field.is_some() || !parent.is_some_and(has_annotations)
        }
        Form::Node { .. } => false,
        Form::Choice(parts) | Form::Group(parts) => {
            parts.iter().all(|it| is_plain(it, if field.is_some() { Option::None } else { parent }))
        }
    }
}

fn has_annotations(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, FunctionDefinition | ClassDefinition | Assignment)
        || matches!(kind, TypedParameter | TypedDefaultParameter)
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
        next: Next<'_, 'v, 'a>,
    ) -> bool {
        let (kind, tags) = self.sketch.looks_of(id);
        if !element.may_be_in(kind, tags) {
            return false;
        }
        if self.is_spent() {
            return true;
        }
        let mut bind = |screen: &mut Self| {
            if element.captures.is_empty() {
                return next(screen);
            }
            screen.trying(|screen| {
                for slot in &element.captures {
                    screen.bounds.set(slots[usize::from(slot.0)], Some(Bound::Code(id)));
                }
                next(screen)
            })
        };
        match &element.form {
            Form::Choice(options) | Form::Group(options) => options.iter().any(|option| {
                let is_own = |field: FieldId| field.field() == self.sketch.get(id).field;
                (kind.is_none() || option.field.is_none_or(is_own))
                    && self.element(option, id, slots, &mut bind)
            }),
            Form::Node { children, absent, .. } if children.is_empty() && absent.is_empty() => {
                bind(self)
            }
            Form::Node { children: elements, absent, is_closed, .. } => {
                let Some(children) = self.sketch.children(id) else {
                    return self.trying(|screen| {
                        elements.iter().all(|it| screen.blur(it, id, slots)) && bind(screen)
                    });
                };
                let is_present = |field: Field| {
                    field != Field::Other
                        && children.clone().any(|it| self.sketch.get(it).field == field)
                };
                if absent.iter().any(|it| is_present(it.field())) {
                    return false;
                }
                let is_closed = *is_closed;
                let siblings =
                    Siblings { parent: id, elements, children, is_closed, is_in_step: true };
                self.siblings(siblings, slots, &mut bind)
            }
        }
    }

    /// Binds all that an element captures to any node in a skim. False if it can't be there.
    pub(super) fn blur(&mut self, element: &Element, id: SkimId, slots: &[Capture]) -> bool {
        let (skim, (_, mut tags)) = (self.sketch.get(id), self.sketch.looks_of(id));
        // A compound statement's own keywords are in its header.
        let is_keyword =
            matches!(element.form, Form::Node { test: NodeTest::Kind(it), .. } if is_token(it));
        if is_keyword && skim.kind.is_some_and(Skim::has_block) {
            tags = Skim::of_line(skim.module, skim.line()).tags();
        }
        if !element.quantifier.is_optional && !element.marks.are_among(tags) {
            return false;
        }
        element.each_slot(&mut |slot| {
            let anywhere = self.sketch.blurred(id);
            self.bounds.set(slots[usize::from(slot.0)], Some(Bound::Code(anywhere)));
        });
        true
    }

    fn siblings(&mut self, siblings: Siblings, slots: &[Capture], next: Next<'_, 'v, 'a>) -> bool {
        let Siblings { parent, mut children, is_in_step, .. } = siblings;
        let Some((first, elements)) = siblings.elements.split_first() else {
            let is_followed = siblings.is_closed && is_in_step && children.next().is_some();
            return !is_followed && next(self);
        };
        if !is_plain(first, self.sketch.get(parent).kind) {
            let rest = Siblings { elements, is_in_step: false, ..siblings };
            return self.trying(|screen| {
                screen.blur(first, parent, slots) && screen.siblings(rest, slots, next)
            });
        }
        let field = first.field.map(FieldId::field);
        while let Some(child) = children.next() {
            let rest = Siblings { elements, children, is_in_step: true, ..siblings };
            let mut go_on = |screen: &mut Self| screen.siblings(rest, slots, next);
            let is_in_field = field.is_none_or(|it| it == self.sketch.get(child).field);
            let (kind, tags) = self.sketch.looks_of(child);
            if is_in_field
                && first.may_be_in(kind, tags)
                && self.element(first, child, slots, &mut go_on)
            {
                return true;
            }
            if first.is_anchored && is_in_step {
                break;
            }
        }
        false
    }
}
