//! What a run is made of: values, the objects behind them, the store, and the record of its steps.

pub(crate) mod paths;
pub(crate) mod steps;
pub(crate) mod store;
pub(crate) mod symbols;
pub(crate) mod value;
