//! `try` statements.

use super::Jump;
use crate::heap::{Atom, Value};
use crate::interpret::Interpreter;
use crate::interpret::paths::When;
use crate::project::names::is_standard_module;
use crate::source::first_word;
use crate::syntax::{Field, Kind, Node};

fn block_of(clause: Node) -> Option<Node> {
    clause.children_of_kind(Kind::Block).next()
}

fn clause_block(statement: Node, clause: Kind) -> Option<Node> {
    statement.children_of_kind(clause).next().and_then(block_of)
}

/// Whether a `try` only imports from Python's own library, and its handler the same from elsewhere.
fn has_a_backport(statement: Node) -> bool {
    let is_only_imports = |block: Node| block.children().all(|it| it.kind().is_import());
    let is_standard = |block: Node| {
        let imports = block.module().imports_in(block.range());
        imports.iter().all(|it| is_standard_module(first_word(&it.module)))
    };
    block_of(statement).is_some_and(|it| is_only_imports(it) && is_standard(it))
        && clause_block(statement, Kind::ExceptClause).is_some_and(is_only_imports)
        && clause_block(statement, Kind::ElseClause).is_none()
}

impl<'a> Interpreter<'a> {
    pub(super) fn try_statement(&mut self, node: Node<'a>) {
        self.before_finally(node, |run| run.try_and_handle(node));
    }

    /// Runs part of a `try` statement, and then its `finally` clause on every way out.
    pub(super) fn before_finally(&mut self, node: Node<'a>, part: impl FnOnce(&mut Self)) {
        let Some(cleanup) = clause_block(node, Kind::FinallyClause) else { return part(self) };
        self.protect(part, |run, jump| {
            run.cleaning_up(|run| run.block(Some(cleanup)));
            if let Some((jump, value)) = jump {
                run.resume_jump(jump, value);
            }
        });
    }

    fn try_and_handle(&mut self, node: Node<'a>) {
        if !node.has_handler() || has_a_backport(node) {
            return self.block(block_of(node));
        }
        // A generator's handlers only matter once it is resumed, or if it raises before it stops.
        let is_resumed = self.here.resuming.is_some();
        let caught = self.gather(Jump::Raise, |run| run.block(block_of(node)));
        let mark = caught.mark;
        let raised = caught.into_path();
        // A handler that nothing can reach is still worth checking, but leaves no trace.
        if raised.is_none() && self.here.is_live && !is_resumed {
            self.aside_from_exits(|run| drop(run.handlers(node)));
        }
        self.block(clause_block(node, Kind::ElseClause));
        let Some(raised) = raised else { return };
        let mut paths = Vec::from_iter(self.path_since(mark));
        self.heap.store.undo(mark);
        self.merge(vec![raised]);
        let handled = self.handlers(node);
        self.merge(handled);
        paths.extend(self.path_since(mark));
        self.heap.store.undo(mark);
        self.merge(paths);
    }

    /// Runs code that no real path gets to, so that none of its jumps counts.
    fn aside_from_exits(&mut self, work: impl FnOnce(&mut Self)) {
        let exits = std::mem::take(&mut self.here.exits);
        self.attempt(When::Doubtful, work);
        self.here.exits = exits;
    }

    /// Runs each handler from the current state, and passes on what none of them may catch.
    fn handlers(&mut self, node: Node<'a>) -> Vec<super::branches::Path> {
        let mut paths = Vec::new();
        let mut catches_all = false;
        for handler in node.children_of_kind(Kind::ExceptClause) {
            paths.extend(self.attempt(When::Always, |run| {
                run.step(handler, |run| {
                    catches_all |= run.catch(handler);
                    run.cleaning_up(|run| run.block(block_of(handler)));
                    Atom::None.into()
                });
            }));
        }
        if !catches_all {
            self.may_raise();
        }
        paths
    }

    /// Evaluates a handler's header, and returns whether it catches every error.
    fn catch(&mut self, handler: Node<'a>) -> bool {
        let mut catches_all = handler.child(Field::Value).is_none();
        for part in handler.children().filter(|part| part.kind() != Kind::Block) {
            if part.field() != Field::Alias {
                let caught = self.evaluate(part);
                catches_all |= self.includes_every_error(&caught);
            }
            let alias =
                if part.field() == Field::Alias { Some(part) } else { part.child(Field::Alias) };
            if let Some(alias) = alias {
                self.assign(alias, Value::unknown());
            }
        }
        catches_all
    }

    pub(super) fn includes_every_error(&mut self, classes: &Value<'a>) -> bool {
        let classes = classes
            .only()
            .and_then(|it| self.heap.items(it))
            .map_or(vec![classes.clone()], |it| it.known.to_vec());
        classes.iter().filter_map(Value::only).any(|class| {
            let name = self.heap.name_of(class);
            self.heap.is_standard(class)
                && (name.ends_with(b"Exception") || name.ends_with(b"BaseException"))
        })
    }
}
