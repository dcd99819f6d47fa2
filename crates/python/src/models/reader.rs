//! Checks each row as it is written, and compiles it.

use std::collections::BTreeMap;

use super::{
    Guard, GuardRow, Method, NO_KIND, PlaceTemplate, Reset, ResetRow, Resource, ResourceRow,
    Restores, State, StateRow,
};
use crate::project::names::NamePattern;

/// Reads the entries of rows, in which `$name` stands for a list.
pub(super) struct Reader<'l>(pub(super) &'l BTreeMap<String, Vec<String>>);

impl Reader<'_> {
    fn each<T>(
        &self,
        texts: &[String],
        read: fn(&str) -> Result<T, String>,
    ) -> Result<Vec<T>, String> {
        let mut all = Vec::new();
        for text in texts {
            let entries = match text.strip_prefix('$') {
                Some(name) => self.0.get(name).ok_or(format!("there is no list `{name}`"))?,
                None => std::slice::from_ref(text),
            };
            for entry in entries {
                all.push(read(entry)?);
            }
        }
        Ok(all)
    }

    fn names(&self, texts: &[String]) -> Result<Vec<NamePattern>, String> {
        self.each(texts, name)
    }

    /// The names of methods.
    fn words(&self, texts: &[String]) -> Result<Vec<String>, String> {
        self.each(texts, |it| match !it.is_empty() && it.bytes().all(crate::source::is_word_byte) {
            true => Ok(it.to_owned()),
            false => Err(format!("`{it}` is not a method's name, such as `close`")),
        })
    }

    fn restores(&self, places: &[String], kinds: &[String]) -> Result<Restores, String> {
        if let Some(kind) =
            places.iter().find(|it| matches!(&it[..], "environment" | "process" | "all"))
        {
            return Err(format!("`{kind}` is a kind of change, so it belongs in `undoes`"));
        }
        Ok(Restores { places: self.each(places, place)?, kinds: kinds.to_vec() })
    }

    pub(super) fn state(&self, row: &StateRow) -> Result<State, String> {
        require("state", "`places` or `set-by`", [&row.places, &row.set_by, &row.set_by_methods])?;
        Ok(State {
            kind: if row.never_leaks {
                NO_KIND.into()
            } else {
                row.kind.clone().unwrap_or("process".into())
            },
            places: self.each(&row.places, place)?,
            set_by: self.names(&row.set_by)?,
            set_by_methods: self.words(&row.set_by_methods)?,
            read_by: self.names(&row.read_by)?,
            reset_by: self.names(&row.reset_by)?,
            place: row.place.as_deref().map(place).transpose()?,
            defaults: row.defaults.clone(),
            value_at: row.value_at,
        })
    }

    pub(super) fn guard(&self, row: &GuardRow) -> Result<Guard, String> {
        require(
            "guard",
            "`fixtures`, `bases` or `calls`",
            [&row.fixtures, &row.bases, &row.calls],
        )?;
        let mut methods = BTreeMap::new();
        for (name, text) in &row.methods {
            methods.insert(name.clone().into_bytes(), Method::Patches(place(text)?));
        }
        let named = |name: &String| name.clone().into_bytes();
        methods.extend(row.started_by.iter().map(|it| (named(it), Method::Starts)));
        methods.extend(row.stopped_by.iter().map(|it| (named(it), Method::Stops)));
        methods.extend(row.renewed_by.iter().map(|it| (named(it), Method::Renews)));
        methods.extend(row.enters.iter().map(|it| (named(it), Method::Enters)));
        Ok(Guard {
            calls: self.names(&row.calls)?,
            // A test asks for a fixture by its last name, even if the row has its plugin's before that.
            fixtures: self.each(&row.fixtures, |it| name(it.rsplit('.').next().unwrap_or(it)))?,
            stands_for: row.stands_for.clone(),
            bases: self.names(&row.bases)?,
            restores: self.restores(&row.restores, &row.undoes)?,
            covers_setup: row.covers_setup,
            methods,
            kind: row.kind.clone().unwrap_or("patch".into()),
        })
    }

    pub(super) fn reset(&self, row: &ResetRow) -> Result<Reset, String> {
        require("reset", "`calls`", [&row.calls])?;
        let calls = self.names(&row.calls)?;
        Ok(Reset { calls, restores: self.restores(&row.restores, &row.undoes)? })
    }

    pub(super) fn resource(&self, row: &ResourceRow) -> Result<Resource, String> {
        require("resource", "`opened-by`", [&row.opened_by])?;
        Ok(Resource {
            kind: row.kind.clone().unwrap_or("resource".into()),
            opened_by: self.names(&row.opened_by)?,
            closed_by: if row.closed_by.is_empty() {
                vec!["close".into()]
            } else {
                self.words(&row.closed_by)?
            },
            used_by: self.names(&row.used_by)?,
        })
    }
}

/// Refuses a row that says nothing of what it is about.
fn require<const N: usize>(row: &str, keys: &str, lists: [&Vec<String>; N]) -> Result<(), String> {
    match lists.iter().all(|it| it.is_empty()) {
        true => Err(format!("a `[[{row}]]` row needs {keys}")),
        false => Ok(()),
    }
}

fn name(text: &str) -> Result<NamePattern, String> {
    NamePattern::new(text).ok_or(format!("`{text}` is not a Python name"))
}

fn place(text: &str) -> Result<PlaceTemplate, String> {
    PlaceTemplate::new(text)
        .ok_or(format!("`{text}` is not a place, such as `os.environ` or `os.environ.HOME`"))
}
