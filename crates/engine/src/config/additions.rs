//! What a configuration's `[names]` and `[values]` add to the rules, checked.

use testvet_python::NamePattern;

use super::file::{Code, Config};
use crate::document::{Document, Text};
use crate::problem::{Problem, suggestion};
use crate::query::Library;
use crate::rule::{Additions, Catalog};

pub(crate) fn additions(
    config: &Config,
    document: &Document,
    catalog: &Catalog,
) -> Result<Additions, Problem> {
    let require = |name: &Text, what: &str, known: Vec<&String>| {
        if known.contains(&name.get_ref()) {
            return Ok(name.get_ref().clone());
        }
        let problem =
            document.problem(name.span(), format!("no rule has a {what} `{}`", name.get_ref()));
        Err(problem.with_help(suggestion(name.get_ref(), known)))
    };
    let mut additions = Additions::default();
    for (name, entries) in &config.names {
        let shared = catalog.libraries.iter().flat_map(|it| &it.file.names);
        let lists = shared.chain(catalog.rules.iter().flat_map(|it| &it.file.names));
        let name = require(name, "name list", lists.clone().map(|it| it.0).collect())?;
        // Only its users know whether a list holds Python names or other words, so they try each
        // entry that is no name, or stands beside such.
        let is_no_name = |entry: &String| NamePattern::new(entry).is_none();
        let has_others = lists.filter(|it| *it.0 == name).flat_map(|it| it.1).any(is_no_name);
        for entry in entries.iter().filter(|entry| has_others || is_no_name(entry.get_ref())) {
            let names = [(name.clone(), vec![entry.get_ref().clone()])].into();
            if let Some(problem) = objection(catalog, &Additions { names, ..Additions::default() })
            {
                return Err(problem.at(document.location(entry.span())));
            }
        }
        additions.names.insert(name, entries.iter().map(|it| it.get_ref().clone()).collect());
    }
    for (name, value) in &config.values {
        let known = catalog.rules.iter().flat_map(|it| it.file.values.keys());
        let code = match value {
            Code::Text(code) => code.clone(),
            Code::Integer(number) => number.to_string(),
        };
        additions.values.insert(require(name, "value", known.collect())?, code);
    }
    Ok(additions)
}

/// What goes wrong in a rule only with these additions.
fn objection(catalog: &Catalog, trial: &Additions) -> Option<Problem> {
    let none = Additions::default();
    let plain = Library::new(catalog.libraries.clone(), &none.names).ok()?;
    let extended = match Library::new(catalog.libraries.clone(), &trial.names) {
        Ok(library) => library,
        Err(problem) => return Some(problem),
    };
    let mut sound = catalog.rules.iter().filter(|rule| rule.compile(&none, &plain).is_ok());
    sound.find_map(|rule| rule.compile(trial, &extended).err())
}
