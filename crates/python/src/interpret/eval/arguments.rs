//! A call's arguments, and how they are bound to a function's parameters.

use crate::heap::store::Cell;
use crate::heap::{Arguments, Atom, Frame, FrameId, Items, Traits, Value};
use crate::interpret::{Interpreter, ParameterKind, parameters};
use crate::syntax::{Field, Kind, Node};

impl<'a> Interpreter<'a> {
    pub(crate) fn arguments(&mut self, list: Option<Node<'a>>) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let is_listed = |list: &Node| list.kind() == Kind::ArgumentList;
        // They are kept for the whole run, so room to spare would add up.
        let all = || list.into_iter().flat_map(Node::children);
        let keywords = all().filter(|it| it.kind() == Kind::KeywordArgument).count();
        arguments.keywords.reserve_exact(keywords);
        arguments.positional.reserve_exact(all().count() - keywords);
        let sole_generator = list.filter(|it| !is_listed(it));
        for node in
            list.filter(is_listed).into_iter().flat_map(Node::children).chain(sole_generator)
        {
            let operand = match node.kind() {
                Kind::KeywordArgument => node.child(Field::Value),
                Kind::ListSplat | Kind::DictionarySplat => node.first_child(),
                _ => None,
            };
            let value = self.evaluate(operand.unwrap_or(node));
            match node.kind() {
                Kind::KeywordArgument => {
                    arguments.keywords.push((self.heap.symbols.text_id(node.name().text()), value))
                }
                Kind::DictionarySplat => self.spread_keywords(&value, &mut arguments, node),
                _ if arguments.has_more_positional => self.heap.expose(&value, Atom::UNKNOWN),
                Kind::ListSplat => {
                    let items = self.items_to_iterate(&value);
                    arguments.positional.extend(items.known.iter().cloned());
                    if let Some(rest) = items.rest {
                        self.heap.expose(&rest, Atom::UNKNOWN);
                        arguments.has_more_positional = true;
                    }
                }
                _ => arguments.positional.push(value),
            }
        }
        arguments
    }

    fn spread_keywords(
        &mut self,
        source: &Value<'a>,
        arguments: &mut Arguments<'a>,
        node: Node<'a>,
    ) {
        let merged = self.heap.dict(node);
        self.update(merged, source);
        let (entries, is_complete) = self.heap.entries(merged);
        arguments.has_more_keywords |= !is_complete;
        arguments.spread = source.only();
        for (key, value) in entries {
            if let Atom::Text(name) = key {
                arguments.keywords.push((name, value));
            }
        }
    }

    pub(super) fn bind_arguments(&mut self, function: Node<'a>, arguments: &Arguments<'a>) {
        let parameters = parameters(function);
        let names: Vec<_> = parameters
            .iter()
            .map(|parameter| self.heap.symbols.text_id(parameter.name.text()))
            .collect();
        for (parameter, name) in parameters.iter().zip(&names) {
            let value = match parameter.kind {
                ParameterKind::OtherPositional(first) => {
                    let others = arguments.positional.get(first..).unwrap_or_default().to_vec();
                    let rest =
                        if arguments.has_more_positional { Some(Value::unknown()) } else { None };
                    self.heap.tuple(Items { known: others.into(), rest }).into()
                }
                ParameterKind::OtherKeywords => {
                    let mut others = arguments.clone();
                    for (other, name) in parameters.iter().zip(&names) {
                        if let ParameterKind::Positional(_) | ParameterKind::KeywordOnly =
                            other.kind
                        {
                            others.keywords.retain(|(key, _)| key != name);
                        }
                    }
                    let caller = self.heap.frame(self.here.frame).caller;
                    let call = caller.map(|step| self.steps.get(step).node);
                    let call = call.filter(|call| call.kind() == Kind::Call);
                    let dict = self.heap.dict(call.unwrap_or(parameter.name));
                    self.heap.update_from_keywords(dict, &others);
                    dict.into()
                }
                kind => {
                    let position = match kind {
                        ParameterKind::Positional(position) => Some(position),
                        _ => None,
                    };
                    let given = arguments.find(&[*name], position);
                    let given = given.unwrap_or_else(|| Traits::PENDING.unknown().into());
                    let default = parameter.default;
                    given.or_else(|| {
                        default.map_or_else(Value::unknown, |it| self.default_value(it))
                    })
                }
            };
            self.assign(parameter.name, value);
        }
    }

    /// Evaluates the defaults of a function that is being defined, and returns its closure. They get
    /// a frame of their own, so that each round of a loop makes another `lambda p=p: p.stop()`.
    pub(crate) fn keep_defaults(&mut self, function: Node<'a>) -> FrameId {
        let parameters = function.child(Field::Parameters).into_iter().flat_map(Node::children);
        let defaults: Vec<_> = parameters.filter_map(|it| it.child(Field::Value)).collect();
        if defaults.is_empty() || !self.here.is_recording {
            return self.here.frame;
        }
        let own = self.heap.add_frame(Frame { closure: Some(self.here.frame), ..Frame::default() });
        for default in defaults {
            let value = self.evaluate(default);
            self.heap.store.set(Cell::Held(own, default.range().start as u32), value);
        }
        own
    }

    pub(crate) fn default_value(&mut self, default: Node<'a>) -> Value<'a> {
        let Frame { closure, depth, .. } = *self.heap.frame(self.here.frame);
        let at_definition =
            closure.map(|it| self.heap.read(Cell::Held(it, default.range().start as u32)));
        at_definition.and_then(Value::where_set).unwrap_or_else(|| {
            // It is worked out late, but Python did so on import.
            self.known.importing += 1;
            let frame = Frame { closure, depth, ..Frame::default() };
            let value = self.aside_in(frame, |run| run.evaluate(default));
            self.known.importing -= 1;
            value
        })
    }
}
