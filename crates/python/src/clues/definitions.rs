//! The functions and classes that an expression could name, going by the bindings of its names.

use smallvec::{SmallVec, smallvec};

use super::Reading;
use super::passing::may_give_back;
use crate::semantic::{Definition, IMPORTING_CALLS, Meaning};
use crate::source::tag::Tag;
use crate::syntax::{Field, Kind, Skim};

/// Variables are followed through this many assignments.
const MAX_DEPTH: usize = 4;

#[derive(Clone, Copy)]
enum Thing<'a> {
    Definition(Definition<'a>),
    InstanceOf(Definition<'a>),
}

/// `None` if that can't be told. Values from outside the suite are left out.
type Things<'a> = Option<SmallVec<[Thing<'a>; 2]>>;

impl<'a> Reading<'_, 'a> {
    /// All that an expression could name where calls are not followed, if that can be told.
    pub fn definitions(&self, expression: Skim<'a>) -> Option<SmallVec<[Definition<'a>; 2]>> {
        let definition = |thing| match thing {
            Thing::Definition(definition) => Some(definition),
            Thing::InstanceOf(_) => None,
        };
        Some(self.things(expression, 0)?.into_iter().filter_map(definition).collect())
    }

    fn things(&self, expression: Skim<'a>, depth: usize) -> Things<'a> {
        let expression = expression.without_parentheses();
        if depth > 2 * MAX_DEPTH || !std::ptr::eq(expression.module, self.module) {
            return None;
        }
        let last_word = |it: Skim<'a>| self.module.source.lexeme_text(it.lexemes().end - 1);
        let mut things = smallvec![];
        match expression.kind? {
            Kind::Identifier => return self.things_named(expression, depth),
            Kind::Attribute => {
                let owner = expression.child(Field::Object)?;
                if self.is_global_chain(expression)
                    && let Meaning::Imported(_) = self.suite.resolver.meaning(owner)
                {
                    return self.things_meant(self.suite.resolver.meaning(expression), depth);
                }
                for thing in self.things(owner, depth + 1)? {
                    let (Thing::Definition(class) | Thing::InstanceOf(class)) = thing;
                    if class.is_class() {
                        things.extend(self.member_of(class, last_word(expression), depth)?);
                    }
                }
            }
            Kind::Call => {
                let callee = expression.child(Field::Function)?;
                let name = last_word(callee);
                if name == b"super" {
                    return self.bases_around(expression);
                }
                if may_give_back(name) || IMPORTING_CALLS.iter().any(|it| it.as_bytes() == name) {
                    return None;
                }
                for thing in self.things(callee, depth + 1)? {
                    match thing {
                        Thing::Definition(it) if it.is_class() => {
                            things.push(Thing::InstanceOf(it))
                        }
                        _ => {}
                    }
                }
            }
            Kind::String | Kind::Integer | Kind::None | Kind::True | Kind::False => {}
            _ => return None,
        }
        Some(things)
    }

    /// Any of these may have the member that `super()` gives.
    fn bases_around(&self, call: Skim<'a>) -> Things<'a> {
        let class = Definition::around(self.module, call.range().start)?.class()?;
        Some(
            self.suite.ancestry(class).classes[1..]
                .iter()
                .map(|&it| Thing::InstanceOf(it))
                .collect(),
        )
    }

    /// Whether it is a dotted name that starts with no variable of its function.
    pub(super) fn is_global_chain(&self, expression: Skim<'a>) -> bool {
        let is_part = |at| matches!(self.lexemes().tag(at), Tag::Name | Tag::Dot);
        expression.lexemes().all(is_part)
            && self.binders_of(expression.lexemes().start, expression.line()).is_empty()
    }

    fn member_of(&self, class: Definition<'a>, name: &'a [u8], depth: usize) -> Things<'a> {
        match self.suite.member(class, name) {
            // A property gives whatever it returns.
            Some(Meaning::Definition(it)) if it.has_plain_decorator(b"property") => None,
            Some(meaning) => self.things_meant(meaning, depth),
            None if class.is_local() => None,
            None => Some(smallvec![]),
        }
    }

    fn things_meant(&self, meaning: Meaning<'a>, depth: usize) -> Things<'a> {
        match meaning {
            Meaning::Definition(definition) => {
                let outline = definition.module.source.outline();
                let is_sure = !outline.is_conditional(definition.extent().header);
                if is_sure { Some(smallvec![Thing::Definition(definition)]) } else { None }
            }
            Meaning::Imported(imported) if !imported.is_in_suite() => Some(smallvec![]),
            Meaning::Value(value) => self.things(value, depth + 2),
            Meaning::Imported(_) | Meaning::Unknown => None,
        }
    }

    fn things_named(&self, name: Skim<'a>, depth: usize) -> Things<'a> {
        let binders = self.binders_of(name.lexemes().start, name.line());
        if binders.is_empty() {
            let mentions = self.module.source.mentions(None, name.text());
            if mentions.iter().filter(|it| it.usage.binds()).count() > 1 {
                return None;
            }
            return self.things_meant(self.suite.resolver.meaning(name), depth);
        }
        let mut things = smallvec![];
        for binder in binders {
            match binder.header() {
                Some(own) if own.extent().name == binder.lexeme => {
                    things.push(Thing::Definition(own))
                }
                Some(function) if binder.is_receiver_of(function) => {
                    things.extend(function.class().map(Thing::InstanceOf))
                }
                // Any other parameter is unknown, or a mock.
                Some(function)
                    if function
                        .parameters()
                        .iter()
                        .any(|it| it.offset == self.lexemes().range(binder.lexeme).start) => {}
                Some(_) => return None,
                None => things.extend(self.things(binder.value()?, depth + 2)?),
            }
        }
        Some(things)
    }
}
