//! What expressions evaluate to, and what assignments and calls do to objects.

mod assign;
mod calls;
mod classes;
mod conditions;
mod dicts;
mod exposure;
mod expressions;
mod library;
mod locals;
mod lookup;
mod naming;
mod objects;
mod operators;
mod places;
mod sequences;
mod strings;

pub(crate) use calls::Arguments;
pub(super) use conditions::Condition;
pub(crate) use lookup::Known;
pub(crate) use places::{Place, Write};
