//! What expressions evaluate to, and what assignments and calls do to objects.

mod arguments;
mod assign;
mod builtins;
mod calls;
mod classes;
mod conditions;
mod dicts;
mod expressions;
mod library;
mod locals;
mod lookup;
mod objects;
mod operators;
mod places;
mod sequences;
mod strings;

pub(super) use conditions::Condition;
pub(crate) use lookup::Known;
pub(crate) use places::Write;
