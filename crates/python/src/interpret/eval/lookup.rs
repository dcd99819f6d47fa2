//! What a name refers to: a local, a module's or class's member, an import or a builtin.
//!
//! Nothing outside the running function is executed ahead of time. A name's value is worked out
//! when it is first needed, from just the statements that mention it.

use rustc_hash::FxHashMap;

use crate::heap::store::Cell;
use crate::heap::{Atom, Frame, Identity, Symbol, SymbolId, TextId, Traits, Value, local_scope};
use crate::interpret::{Interpreter, Phase};
use crate::limits::{MAX_MENTIONS, MAX_NAME_CHAIN, deeper};
use crate::project::names::is_builtin;
use crate::project::{Exports, Imported};
use crate::source::Import;
use crate::syntax::{Definition, Kind, Module, ModuleId, Node, NodeKey};

/// Values worked out so far. An entry is `None` while it is under way, which ends cycles.
#[derive(Default)]
pub(crate) struct Known<'a> {
    /// By name, and the last statement that has a say.
    members: FxHashMap<(TextId, NodeKey), Option<Value<'a>>>,
    globals: FxHashMap<(ModuleId, TextId), Value<'a>>,
    starred: FxHashMap<(ModuleId, TextId), Option<Value<'a>>>,
    /// How many module-level statements are being run for the sake of a name.
    pub(super) importing: usize,
    /// By binder and name.
    pub(super) locals: FxHashMap<(NodeKey, TextId), Value<'a>>,
    /// By the method that writes.
    pub(super) evidence: FxHashMap<Atom, crate::interpret::ledger::Evidence>,
    pub(crate) expressions: FxHashMap<NodeKey, crate::heap::StepId>,
    pub(crate) hierarchies: FxHashMap<SymbolId, std::rc::Rc<[Atom]>>,
}

impl<'a> Interpreter<'a> {
    /// The cell of `name` as it is used at `node`.
    pub(crate) fn variable(&mut self, node: Node<'a>, name: &[u8]) -> Cell {
        self.heap.variable_in(self.here.frame, local_scope(node, name), name)
    }

    pub(crate) fn set_variable(&mut self, node: Node<'a>, name: &[u8], value: Value<'a>) {
        if let Some(global) = self.declared_global(node, name) {
            // A callback may set a flag at any time, and a test may leave an object for the next.
            let is_made = |it| {
                matches!(
                    self.heap.symbols.of(it),
                    Some(Symbol::Result { .. } | Symbol::Instance { .. })
                ) && self.here.phase == Some(Phase::Setup)
            };
            let kept = if value.atoms().all(is_made) { value.clone() } else { Value::unknown() };
            self.heap.store.set(global, kept);
        }
        let cell = self.variable(node, name);
        self.heap.store.set(cell, value);
    }

    fn declared_global(&mut self, node: Node<'a>, name: &[u8]) -> Option<Cell> {
        let is_global = local_scope(node, name).is_none()
            && self.heap.asides == 0
            && node.module().is_declared_global(name);
        is_global.then(|| Cell::Global(node.module().id(), self.heap.symbols.text_id(name)))
    }

    pub(crate) fn lookup(&mut self, node: Node<'a>) -> Value<'a> {
        let (name, module) = (node.text(), node.module());
        let scope = local_scope(node, name);
        if let Some(scope) = scope {
            let cell = self.heap.variable_in(self.here.frame, Some(scope), name);
            let value = self.heap.read(cell).where_set().or_else(|| self.local_at(scope, node));
            if value.is_some() || scope.kind() != Kind::ClassDefinition {
                return value.unwrap_or_else(Value::unknown);
            }
        }
        if node.enclosing_scopes().any(|scope| scope.kind().is_function()) {
            let value = match self.declared_global(node, name) {
                Some(global) => self.heap.read(global).or_else(Value::unknown),
                None => self.final_global(module, name),
            };
            return value.written_at(node);
        }
        // At import, only the statements above have run.
        let statement = node.top_level();
        let cell = self.heap.variable_in(self.here.frame, scope, name);
        let own = self.heap.read(cell);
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
        let key = (module.id(), self.heap.symbols.text_id(name));
        if let Some(known) = self.known.globals.get(&key) {
            return known.clone();
        }
        let value = self.global(module, name, usize::MAX);
        // In an aside, this very name may still be being worked out.
        if self.heap.asides == 0 {
            self.known.globals.insert(key, value.clone());
        }
        value
    }

    /// A name in a module, once the statements that start before an offset have run.
    pub(crate) fn global(&mut self, module: &'a Module, name: &[u8], before: usize) -> Value<'a> {
        self.module_member(module, name, before).unwrap_or_else(|| match name {
            b"__name__" => self
                .heap
                .text(module.path().file_stem().unwrap_or_default().as_encoded_bytes())
                .into(),
            _ if is_builtin(name) => self
                .heap
                .imported(Imported { path: [b"builtins.", name].concat(), place: None })
                .into(),
            _ if name.starts_with(b"__") => Value::unknown(),
            _ if module.root().binds(name) => self.bound_in_a_branch(module, name),
            _ => self.unbound(module, name),
        })
    }

    /// A name that no statement of a module, or of the helpers that it imports `*` from, binds.
    fn unbound(&mut self, module: &'a Module, name: &[u8]) -> Value<'a> {
        if let Some(found) = self.resolver.starred_import(module, name) {
            return self.heap.imported(found).into();
        }
        let name = self.heap.symbols.text_id(name);
        let symbols = &mut self.heap.symbols;
        symbols.intern(Identity::Unbound(name), Symbol::Unbound(name), Traits::default()).into()
    }

    /// A name that the module binds, but on no path that gets here: the use is in the same
    /// statement, or the branch ends the process.
    fn bound_in_a_branch(&mut self, module: &'a Module, name: &[u8]) -> Value<'a> {
        match module.root().binders(name).next().and_then(Node::import) {
            // Modules may import a name from each other, and neither define it.
            Some(import) if self.heap.asides < MAX_NAME_CHAIN => {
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
            let key = (module.id(), self.heap.symbols.text_id(name));
            if let Some(known) = self.known.starred.get(&key) {
                return known.clone();
            }
            self.known.starred.insert(key, None);
            let value = self.resolver.star_sources(module).iter().rev().find_map(|source| {
                let source =
                    self.resolver.enter(source).filter(|it| Exports::of(it).may_have(name))?;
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
        self.budget.spend(mentions.len() / 16);
        mentions.retain(|mention| mention.statement.range().start < before);
        let key = (self.heap.symbols.text_id(name), mentions.last()?.statement.key());
        if let Some(known) = self.known.members.get(&key) {
            return known.clone();
        }
        if self.heap.asides >= MAX_NAME_CHAIN {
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
                self.known.importing += 1;
                value = deeper(|| self.aside(|run| run.after(mention, key.0, value)));
                self.known.importing -= 1;
            }
        }
        if self.is_mutable(&value)
            && (is_rough || scope.module().may_be_changed_by_a_function(name))
        {
            self.aside(|run| run.heap.expose(&value, Atom::UNKNOWN));
        }
        self.heap.has_lasting_objects |= self.is_mutable(&value);
        let value = value.where_set();
        self.known.members.insert(key, value.clone());
        value
    }

    /// The value of a name after one top-level statement has run.
    fn after(&mut self, mention: Mention<'a>, name: TextId, before: Value<'a>) -> Value<'a> {
        let Mention { statement, binder } = mention;
        // The statement's other names don't matter, and may be many.
        if statement.kind().is_import()
            && let Some(import) = binder.and_then(Node::import)
        {
            return self.import(statement.module(), import);
        }
        let cell = Cell::Variable(self.here.frame, 0, name);
        self.heap.store.set(cell, before);
        self.execute(statement);
        self.heap.store.get(cell)
    }

    fn is_mutable(&self, value: &Value<'a>) -> bool {
        value.atoms().any(|atom| match self.heap.symbols.of(atom) {
            Some(Symbol::Result { callee, .. }) => {
                !self.heap.is_standard(*callee) && !self.heap.is_pytest(*callee)
            }
            Some(Symbol::Dict | Symbol::List | Symbol::Instance { .. }) => true,
            _ => false,
        })
    }

    /// Runs a top-level statement, as importing its module does.
    pub(crate) fn run_top_level(&mut self, statement: Node<'a>) {
        if self.here.is_live {
            let frame = self.heap.add_frame(Frame::default());
            self.in_frame(frame, |run| run.execute(statement));
        }
    }

    pub(crate) fn import(&mut self, importer: &'a Module, import: &Import) -> Value<'a> {
        let Some(module) = self.resolver.project.imported(importer.path(), import) else {
            return Value::unknown();
        };
        let module = self.heap.imported(module);
        import
            .member
            .as_ref()
            .map_or(module.into(), |name| self.attribute(Atom::Symbol(module), name))
    }

    pub(crate) fn module_attribute(&mut self, owner: SymbolId, name: &[u8]) -> Value<'a> {
        let &Symbol::Imported { module: Some(module), .. } = self.heap.symbols.get(owner) else {
            return self.heap.submodule(owner, name).into();
        };
        self.module_member(module, name, usize::MAX).unwrap_or_else(|| {
            let inner = self.heap.submodule(owner, name);
            let is_on_disk = match self.heap.symbols.get(inner) {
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
