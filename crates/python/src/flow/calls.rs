//! Calls: into helpers with their arguments, and into code that can't be seen.

use std::rc::Rc;

use super::symbols::{Symbol, SymbolId, TextId, Traits};
use super::value::{Atom, Value};
use super::{Frame, FrameId, ParameterKind, Phase, Run, parameters};
use crate::limits::{MAX_CALL_DEPTH, MAX_ENTRIES};
use crate::syntax::{Field, Kind, Node};

#[derive(Clone, Default)]
pub(crate) struct Arguments<'a> {
    pub(crate) positional: Vec<Value<'a>>,
    /// An unknown `*args` follows the positional arguments.
    pub(super) has_more_positional: bool,
    /// One that comes from `**kwargs` may be unset on some paths.
    pub(super) keywords: Vec<(TextId, Value<'a>)>,
    pub(super) has_more_keywords: bool,
}

impl<'a> Arguments<'a> {
    pub(crate) fn of(positional: Vec<Value<'a>>) -> Self {
        Self { positional, ..Self::default() }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = &Value<'a>> {
        self.positional.iter().chain(self.keywords.iter().map(|(_, value)| value))
    }

    /// An argument, which may be unset, or `None` if it could be hidden in `*args` or `**kwargs`.
    pub(super) fn find(&self, names: &[TextId], position: Option<usize>) -> Option<Value<'a>> {
        let by_name = || {
            self.keywords
                .iter()
                .rev()
                .find(|(name, _)| names.contains(name))
                .map(|(_, value)| value)
        };
        let may_be_hidden = self.has_more_positional && position.is_some()
            || self.has_more_keywords && !names.is_empty();
        let found =
            position.and_then(|position| self.positional.get(position)).or_else(by_name).cloned();
        Some(found.unwrap_or(Atom::Unset.into()))
            .filter(|value| !(may_be_hidden && value.may_be_unset()))
    }

    fn followed_by(&self, later: &Self) -> Self {
        let mut all = self.clone();
        all.positional
            .extend(later.positional.iter().filter(|_| !self.has_more_positional).cloned());
        all.keywords.extend(later.keywords.iter().cloned());
        all.has_more_positional |= later.has_more_positional;
        all.has_more_keywords |= later.has_more_keywords;
        all
    }
}

impl<'a> Run<'a> {
    pub(super) fn call(&mut self, node: Node<'a>) -> Value<'a> {
        let mut callee = self.evaluate_field(node, Field::Function);
        let mut arguments = self.arguments(node.child(Field::Arguments));
        if let Some(Symbol::Partial { callee: inner, arguments: bound }) =
            callee.only().and_then(|atom| self.symbols.of(atom))
        {
            (callee, arguments) = (inner.clone(), bound.followed_by(&arguments));
        }
        if !self.is_live {
            return Value::unknown();
        }
        let arguments = Rc::new(arguments);
        self.steps.note_call(arguments.clone(), self.store.now());
        let callees: Vec<_> = callee.atoms().filter(|atom| atom.symbol().is_some()).collect();
        if callees.is_empty() {
            return Value::unknown();
        }
        self.each(callees, |run, callee| run.invoke(callee, &arguments, node))
    }

    fn arguments(&mut self, list: Option<Node<'a>>) -> Arguments<'a> {
        let mut arguments = Arguments::default();
        let nodes = list.map(|list| {
            if list.kind() == Kind::ArgumentList { list.children().collect() } else { vec![list] }
        });
        for node in nodes.unwrap_or_default() {
            let operand = match node.kind() {
                Kind::KeywordArgument => node.child(Field::Value),
                Kind::ListSplat | Kind::DictionarySplat => node.first_child(),
                _ => None,
            };
            let value = self.evaluate(operand.unwrap_or(node));
            match node.kind() {
                Kind::KeywordArgument => {
                    arguments.keywords.push((self.symbols.text_id(node.name().text()), value))
                }
                Kind::DictionarySplat => self.spread_keywords(&value, &mut arguments, node),
                _ if arguments.has_more_positional => self.expose(&value, Atom::UNKNOWN),
                Kind::ListSplat => {
                    arguments.has_more_positional = !self.spread(&value, &mut arguments.positional)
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
        let merged = self.dict(node);
        self.update(merged, source);
        let (entries, is_complete) = self.entries(merged);
        arguments.has_more_keywords |= !is_complete;
        for (key, value) in entries {
            if let Atom::Text(name) = key {
                arguments.keywords.push((name, value));
            }
        }
    }

    pub(crate) fn invoke(
        &mut self,
        callee: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        match self.symbols.of(callee).cloned() {
            Some(Symbol::Function { node: function, closure }) => {
                self.follow(function, closure, arguments)
            }
            Some(Symbol::Method { function, receiver }) => {
                let arguments = Arguments::of(vec![receiver.into()]).followed_by(arguments);
                self.invoke(Atom::Symbol(function), &Rc::new(arguments), node)
            }
            Some(Symbol::Class { .. }) => self.instantiate(callee, arguments, node),
            Some(Symbol::Instance { .. }) => self
                .call_method(callee, b"__call__", arguments, node)
                .unwrap_or_else(Value::unknown),
            _ => self
                .call_known(callee, arguments, node)
                .unwrap_or_else(|| self.call_unseen(callee, arguments, node)),
        }
    }

    fn call_unseen(
        &mut self,
        callee: Atom,
        arguments: &Rc<Arguments<'a>>,
        node: Node<'a>,
    ) -> Value<'a> {
        self.may_raise();
        let is_callable = |atom| {
            matches!(
                self.symbols.of(atom),
                Some(Symbol::Function { .. } | Symbol::Method { .. } | Symbol::Partial { .. })
            ) || matches!(self.symbols.of(atom), Some(Symbol::Attribute { of, .. }) if matches!(self.symbols.of(*of), Some(Symbol::List | Symbol::Dict)))
        };
        // Python's own library and pytest don't set fields on what they are given, unless they run a callback on it.
        let is_harmless = (self.is_standard(callee) || self.is_pytest(callee))
            && !arguments.values().flat_map(Value::atoms).any(is_callable);
        if !is_harmless {
            arguments.values().for_each(|value| self.expose(value, callee));
        }
        match self.symbols.of(callee) {
            Some(&Symbol::Attribute { of: Atom::Symbol(receiver), .. }) => {
                self.expose(&receiver.into(), Atom::UNKNOWN);
                self.forget_items(receiver);
            }
            Some(Symbol::Partial { .. }) => self.expose(&callee.into(), Atom::UNKNOWN),
            _ => {}
        }
        let from_arguments = self.symbols.traits(arguments.values().flat_map(Value::atoms));
        let traits = self.symbols.traits([callee])
            | Traits {
                is_pending: from_arguments.is_pending && !self.looks_like_class(callee),
                ..from_arguments
            };
        self.symbols
            .build(Symbol::Result { callee, arguments: arguments.clone() }, traits, node)
            .into()
    }

    fn follow(
        &mut self,
        function: Node<'a>,
        closure: Option<FrameId>,
        arguments: &Arguments<'a>,
    ) -> Value<'a> {
        let caller = *self.frame(self.frame);
        let entries = self.entries.entry(function.key()).or_default();
        *entries += u32::from(caller.depth > 0);
        let is_too_often = caller.depth > 0 && *entries > MAX_ENTRIES;
        let mut callers = std::iter::successors(Some(&caller), |frame| {
            Some(self.frame(self.steps.get(frame.caller?).frame))
        });
        let is_recursive = callers.any(|frame| frame.function == Some(function));
        if !self.follows_calls
            || is_too_often
            || is_recursive
            || caller.depth >= MAX_CALL_DEPTH
            || function.has_error()
        {
            if !is_recursive {
                self.steps.note_cut_off();
            }
            self.may_raise();
            arguments.values().for_each(|value| self.expose(value, Atom::UNKNOWN));
            return self.symbols.add(Symbol::Unknown, Traits::PENDING).into();
        }
        let call = self.steps.current;
        let frame = Frame {
            function: Some(function),
            closure,
            caller: call,
            request: None,
            depth: caller.depth + 1,
            ..caller
        };
        let value = self.activate(frame, |run| run.bind_arguments(function, arguments));
        match function.is_generator() {
            true => self
                .symbols
                .add(Symbol::Generator { yielded: value, call }, Traits::default())
                .into(),
            false => value,
        }
    }

    /// Runs a function that nothing in the run calls: a test, a fixture, or a helper alone.
    /// Returns what it returns or yields.
    pub(crate) fn start(
        &mut self,
        function: SymbolId,
        phase: Option<Phase>,
        request: Option<Node<'a>>,
        values: Vec<(Node<'a>, Value<'a>)>,
    ) -> Value<'a> {
        let &Symbol::Function { node, closure } = self.symbols.get(function) else {
            return Value::unknown();
        };
        let frame = Frame { function: Some(node), closure, caller: None, request, phase, depth: 0 };
        self.activate(frame, |run| {
            values.into_iter().for_each(|(name, value)| run.assign(name, value))
        })
    }

    fn activate(&mut self, frame: Frame<'a>, bind: impl FnOnce(&mut Self)) -> Value<'a> {
        let Some(function) = frame.function else { return Value::unknown() };
        let (was_in_doubt, doubtful_ends) = (self.is_in_doubt(), self.doubtful_ends);
        let was_in_condition = std::mem::take(&mut self.is_in_condition);
        let body = |run: &mut Self| {
            bind(run);
            let value = match function.child(Field::Body) {
                Some(body) if function.kind() == Kind::Lambda => run.evaluate(body),
                body => {
                    run.block(body);
                    Atom::None.into()
                }
            };
            run.leave(&value, function.is_generator());
        };
        let value = self.in_frame(frame, |run| {
            run.step(function, |run| {
                let mut returned = run.gather(|exits| &mut exits.returns, body);
                let value = std::mem::take(&mut returned.value);
                run.land(returned);
                value
            })
        });
        self.is_in_condition = was_in_condition;
        if self.doubtful_ends == doubtful_ends {
            self.set_doubt(was_in_doubt);
        }
        value
    }

    fn bind_arguments(&mut self, function: Node<'a>, arguments: &Arguments<'a>) {
        let parameters = parameters(function);
        let names: Vec<_> = parameters
            .iter()
            .map(|parameter| self.symbols.text_id(parameter.name.text()))
            .collect();
        for (parameter, name) in parameters.iter().zip(&names) {
            let value = match parameter.kind {
                ParameterKind::OtherPositional(first) => {
                    let others = arguments.positional.get(first..).unwrap_or_default().to_vec();
                    self.tuple(others, !arguments.has_more_positional).into()
                }
                ParameterKind::OtherKeywords => {
                    let is_named = |key: &TextId| {
                        let mut named = parameters.iter().zip(&names).filter(|(other, _)| {
                            matches!(
                                other.kind,
                                ParameterKind::Positional(_) | ParameterKind::KeywordOnly
                            )
                        });
                        named.any(|(_, name)| name == key)
                    };
                    let keywords = arguments
                        .keywords
                        .iter()
                        .filter(|(key, _)| !is_named(key))
                        .cloned()
                        .collect();
                    let call = self.frame(self.frame).caller.map(|step| self.node(step));
                    let dict = self.dict(
                        call.filter(|call| call.kind() == Kind::Call).unwrap_or(parameter.name),
                    );
                    self.update_from_keywords(dict, &Arguments { keywords, ..arguments.clone() });
                    dict.into()
                }
                kind => {
                    let position = if let ParameterKind::Positional(position) = kind {
                        Some(position)
                    } else {
                        None
                    };
                    let given = arguments
                        .find(&[*name], position)
                        .unwrap_or_else(|| Traits::PENDING.unknown().into());
                    given.or_else(|| {
                        parameter
                            .default
                            .map_or_else(Value::unknown, |default| self.default_value(default))
                    })
                }
            };
            self.assign(parameter.name, value);
        }
    }

    pub(crate) fn default_value(&mut self, default: Node<'a>) -> Value<'a> {
        let Frame { closure, depth, .. } = *self.frame(self.frame);
        self.aside(|run| {
            run.in_frame(Frame { closure, depth, ..Frame::default() }, |run| run.evaluate(default))
        })
    }
}
