//! What a name refers to: a local, a module's or class's member, an import or a builtin.
//!
//! Nothing outside the running function is executed ahead of time. A name's value is worked out
//! when it is first needed, from just the statements that mention it.

use rustc_hash::FxHashMap;

use crate::flow::state::store::Cell;
use crate::flow::state::symbols::{Identity, Symbol, SymbolId, TextId, Traits};
use crate::flow::state::value::{Atom, Value};
use crate::flow::{Frame, FrameId, Interpreter, Place};
use crate::limits::{MAX_MENTIONS, MAX_NAME_CHAIN, deeper};
use crate::project::Imported;
use crate::project::names::is_builtin;
use crate::source::Import;
use crate::syntax::{Definition, Kind, Module, ModuleId, Node, NodeKey};

/// Values worked out so far. An entry is `None` while it is under way, which ends cycles.
#[derive(Default)]
pub(crate) struct Known<'a> {
    /// By name, and the last statement that has a say.
    members: FxHashMap<(TextId, NodeKey), Option<Value<'a>>>,
    globals: FxHashMap<(ModuleId, TextId), Value<'a>>,
    starred: FxHashMap<(ModuleId, TextId), Option<Value<'a>>>,
    /// By binder and name.
    pub(super) locals: FxHashMap<(NodeKey, TextId), Value<'a>>,
    pub(crate) expressions: FxHashMap<NodeKey, crate::flow::StepId>,
    pub(crate) hierarchies: FxHashMap<SymbolId, std::rc::Rc<[Atom]>>,
}

impl<'a> Interpreter<'a> {
    /// The cell of `name` as it is used at `node`.
    pub(crate) fn variable(&mut self, node: Node<'a>, name: &[u8]) -> Cell {
        self.variable_in(local_scope(node, name), name)
    }

    fn variable_in(&mut self, scope: Option<Node<'a>>, name: &[u8]) -> Cell {
        let frame = scope
            .and_then(|scope| self.activation(scope, Some(self.here.frame)))
            .unwrap_or(self.here.frame);
        Cell::Variable(frame, scope.map_or(0, Node::index), self.symbols.text_id(name))
    }

    pub(crate) fn set_variable(&mut self, node: Node<'a>, name: &[u8], value: Value<'a>) {
        let cell = self.variable(node, name);
        self.store.set(cell, value);
    }

    /// The frame that holds a scope's variables, as seen from another. Classes and comprehensions
    /// share their function's.
    pub(super) fn activation(&self, scope: Node<'a>, from: Option<FrameId>) -> Option<FrameId> {
        let function = [scope]
            .into_iter()
            .chain(scope.enclosing_scopes())
            .find(|scope| scope.kind().is_function());
        std::iter::successors(from, |&frame| self.frame(frame).closure)
            .find(|&frame| self.frame(frame).function == function)
    }

    pub(crate) fn lookup(&mut self, node: Node<'a>) -> Value<'a> {
        let (name, module) = (node.text(), node.module());
        let scope = local_scope(node, name);
        if let Some(scope) = scope {
            let cell = self.variable_in(Some(scope), name);
            let value = self.read(cell).where_set().or_else(|| self.local_at(scope, node));
            if value.is_some() || scope.kind() != Kind::ClassDefinition {
                return value.unwrap_or_else(Value::unknown);
            }
        }
        if node.enclosing_scopes().any(|scope| scope.kind().is_function()) {
            return self.final_global(module, name).written_at(node);
        }
        // At import, only the statements above have run.
        let statement = node.top_level();
        let cell = self.variable_in(scope, name);
        let own = self.read(cell);
        if !own.may_be_unset() {
            return own;
        }
        let before = statement.range().start;
        let member = statement.owning_class().and_then(|class| self.member(class, name, before));
        let earlier = member.unwrap_or_else(|| self.global(module, name, before));
        own.or_else(|| earlier.written_at(node))
    }

    /// A name in a module that has been imported.
    fn final_global(&mut self, module: &'a Module, name: &[u8]) -> Value<'a> {
        let key = (module.id(), self.symbols.text_id(name));
        if let Some(known) = self.known.globals.get(&key) {
            return known.clone();
        }
        let value = self.global(module, name, usize::MAX);
        // In an aside, this very name may still be being worked out.
        if self.asides == 0 {
            self.known.globals.insert(key, value.clone());
        }
        value
    }

    /// A name in a module, once the statements that start before an offset have run.
    pub(crate) fn global(&mut self, module: &'a Module, name: &[u8], before: usize) -> Value<'a> {
        self.module_member(module, name, before).unwrap_or_else(|| match name {
            b"__name__" => {
                self.text(module.path().file_stem().unwrap_or_default().as_encoded_bytes()).into()
            }
            _ if is_builtin(name) => {
                self.imported(Imported { path: [b"builtins.", name].concat(), place: None }).into()
            }
            _ if name.starts_with(b"__") => Value::unknown(),
            _ if module.root().binds(name) => self.bound_in_a_branch(module, name),
            _ => {
                let name = self.symbols.text_id(name);
                self.symbols
                    .intern(Identity::Unbound(name), Symbol::Unbound(name), Traits::default())
                    .into()
            }
        })
    }

    /// A name that the module binds, but on no path that gets here: the use is in the same
    /// statement, or the branch ends the process.
    fn bound_in_a_branch(&mut self, module: &'a Module, name: &[u8]) -> Value<'a> {
        match module.root().binders(name).next().and_then(Node::import) {
            // Modules may import a name from each other, and neither define it.
            Some(import) if self.asides < MAX_NAME_CHAIN => {
                deeper(|| self.aside(|run| run.import(module, import)))
            }
            _ => Value::unknown(),
        }
    }

    pub(crate) fn module_member(
        &mut self,
        module: &'a Module,
        name: &[u8],
        before: usize,
    ) -> Option<Value<'a>> {
        if module.is_declared_global(name) {
            return Some(Value::unknown());
        }
        self.member(module.root(), name, before).or_else(|| {
            let key = (module.id(), self.symbols.text_id(name));
            if let Some(known) = self.known.starred.get(&key) {
                return known.clone();
            }
            self.known.starred.insert(key, None);
            let value = self.resolver.star_sources(module).iter().rev().find_map(|source| {
                let source = self.resolver.enter(source)?;
                deeper(|| self.module_member(source, name, usize::MAX))
            });
            self.known.starred.insert(key, value.clone());
            value
        })
    }

    /// A name that a module or a top-level class binds itself, before an offset.
    pub(crate) fn member(
        &mut self,
        scope: Node<'a>,
        name: &[u8],
        before: usize,
    ) -> Option<Value<'a>> {
        let mut mentions = statements_mentioning(scope, name);
        self.effort.spend(mentions.len() / 16);
        mentions.retain(|mention| mention.statement.range().start < before);
        let key = (self.symbols.text_id(name), mentions.last()?.statement.key());
        if let Some(known) = self.known.members.get(&key) {
            return known.clone();
        }
        if self.asides >= MAX_NAME_CHAIN {
            return Some(Value::unknown());
        }
        self.known.members.insert(key, None);
        let is_definition = |it: &Mention| Definition::headed_by(it.statement).is_some();
        mentions.drain(..mentions.iter().rposition(is_definition).unwrap_or(0));
        let mut value = Value::from(Atom::Unset);
        // Each use of a name would replay all the earlier ones, so one that is used very often is
        // only roughly known.
        let is_rough = mentions.len() > MAX_MENTIONS;
        if is_rough {
            mentions.retain(|mention| mention.binder.is_some());
            if mentions.len() > MAX_MENTIONS {
                mentions.drain(..mentions.len() - MAX_MENTIONS);
                value = Value::unknown();
            }
        }
        for mention in mentions {
            if mention.binder.is_some() || self.is_mutable(&value) {
                value = deeper(|| self.aside(|run| run.after(mention, key.0, value)));
            }
        }
        if self.is_mutable(&value)
            && (is_rough || scope.module().may_be_changed_by_a_function(name))
        {
            self.aside(|run| run.expose(&value, Atom::UNKNOWN));
        }
        let value = value.where_set();
        self.known.members.insert(key, value.clone());
        value
    }

    /// The value of a name after one top-level statement has run.
    fn after(&mut self, mention: Mention<'a>, name: TextId, before: Value<'a>) -> Value<'a> {
        let Mention { statement, binder } = mention;
        // The statement's other names don't matter, and may be many.
        if matches!(statement.kind(), Kind::ImportStatement | Kind::ImportFromStatement)
            && let Some(import) = binder.and_then(Node::import)
        {
            return self.import(statement.module(), import);
        }
        let cell = Cell::Variable(self.here.frame, 0, name);
        self.store.set(cell, before);
        self.execute(statement);
        self.store.get(cell)
    }

    fn is_mutable(&self, value: &Value<'a>) -> bool {
        value.atoms().any(|atom| match self.symbols.of(atom) {
            Some(Symbol::Result { callee, .. }) => {
                !self.is_standard(*callee) && !self.is_pytest(*callee)
            }
            Some(Symbol::Dict | Symbol::List | Symbol::Instance { .. }) => true,
            _ => false,
        })
    }

    /// Runs a top-level statement, as importing its module does.
    pub(crate) fn run_top_level(&mut self, statement: Node<'a>) {
        if self.here.is_live {
            let frame = self.add_frame(Frame::default());
            self.in_frame(frame, |run| run.execute(statement));
        }
    }

    pub(crate) fn definition(&mut self, node: Node<'a>, closure: Option<FrameId>) -> SymbolId {
        let symbol = match node.kind() {
            Kind::ClassDefinition => Symbol::Class { node, closure },
            _ => Symbol::Function { node, closure },
        };
        self.symbols.intern(Identity::Definition(node.key(), closure), symbol, Traits::default())
    }

    pub(crate) fn import(&mut self, importer: &'a Module, import: &Import) -> Value<'a> {
        let Some(module) = self.resolver.project.imported(importer.path(), import) else {
            return Value::unknown();
        };
        let module = self.imported(module);
        import
            .member
            .as_ref()
            .map_or(module.into(), |name| self.attribute(Atom::Symbol(module), name))
    }

    pub(crate) fn imported(&mut self, source: Imported) -> SymbolId {
        let path = self.symbols.text_id(&source.path);
        let identity =
            Identity::Imported(path, source.place.as_ref().map_or(0, |place| place.identity));
        self.symbols.find(&identity).unwrap_or_else(|| {
            let module = self.resolver.enter(&source);
            self.symbols.intern(
                identity,
                Symbol::Imported { path, source: source.into(), module },
                Traits::default(),
            )
        })
    }

    pub(crate) fn submodule(&mut self, owner: SymbolId, name: &[u8]) -> SymbolId {
        let key = self.symbols.text_id(name);
        let identity = Identity::Attribute(Atom::Symbol(owner), key);
        let Symbol::Imported { source, .. } = self.symbols.get(owner) else {
            return SymbolId::UNKNOWN;
        };
        if let Some(known) = self.symbols.find(&identity)
            && matches!(self.symbols.get(known), Symbol::Imported { .. })
        {
            return known;
        }
        let inner = self.imported(self.resolver.project.submodule(source, name));
        self.symbols.alias(identity, inner);
        self.symbols.record_mut(inner).source =
            Some(Place { owner: Atom::Symbol(owner), key: Some(Atom::Text(key)) });
        inner
    }

    pub(crate) fn module_attribute(&mut self, owner: SymbolId, name: &[u8]) -> Value<'a> {
        let &Symbol::Imported { module: Some(module), .. } = self.symbols.get(owner) else {
            return self.submodule(owner, name).into();
        };
        self.module_member(module, name, usize::MAX).unwrap_or_else(|| {
            let inner = self.submodule(owner, name);
            let is_on_disk = match self.symbols.get(inner) {
                Symbol::Imported { source, .. } => source.place.is_some(),
                _ => false,
            };
            // The helper may have taken the name from a library with `import *`.
            if is_on_disk || module.star_imports().next().is_none() {
                inner.into()
            } else {
                self.global(module, name, usize::MAX)
            }
        })
    }
}

/// The scope whose variables in the store a name belongs to. The members of a module or top-level
/// class are not among those.
fn local_scope<'a>(node: Node<'a>, name: &[u8]) -> Option<Node<'a>> {
    let scope = node.scope_binding(name)?;
    if scope.kind() == Kind::ClassDefinition && scope.is_top_level() { None } else { Some(scope) }
}

/// A top-level statement that may bind a name, or change the object that it names.
#[derive(Clone, Copy)]
struct Mention<'a> {
    statement: Node<'a>,
    /// The last in it, if it has any.
    binder: Option<Node<'a>>,
}

fn statements_mentioning<'a>(scope: Node<'a>, name: &[u8]) -> Vec<Mention<'a>> {
    let mut mentions: Vec<Mention> = Vec::new();
    for (identifier, binds) in scope.mentions(name) {
        let (statement, binder) = (identifier.top_level(), Some(identifier).filter(|_| binds));
        match mentions.last_mut() {
            Some(last) if last.statement == statement => last.binder = binder.or(last.binder),
            _ => mentions.push(Mention { statement, binder }),
        }
    }
    mentions
}
