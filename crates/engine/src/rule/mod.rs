//! Rules: as written in a file, and as compiled and checked.

mod file;
pub(crate) mod predicate;
pub(crate) mod query;
pub(crate) mod set;
pub(crate) mod shape;
mod syntax;
pub(crate) mod template;
pub(crate) mod trigger;

use std::collections::BTreeMap;
use std::path::PathBuf;

use toml::Spanned;

pub(crate) use self::file::{Example, Report, Text};
use self::file::{FixFile, RuleFile};
pub use self::file::{Severity, rule_schema};
use self::query::{Capture, Queries};
use self::template::Template;
use self::trigger::Clue;
use crate::problem::{Document, Problem, suggestion};

/// The two rules that the engine raises itself. Their files hold only their words.
pub(crate) const UNPARSED_CODE: &str = "unparsed-code";
pub(crate) const UNUSED_SUPPRESSION: &str = "unused-suppression";

pub(crate) type Lists = BTreeMap<String, Vec<String>>;

/// A message, and perhaps help, for a caller that knows where the mistake is.
type Complaint = (String, Option<String>);

/// The entries of a `$list`; any other text is its own only entry.
fn expand<'t>(lists: &'t Lists, text: &'t str) -> Result<Vec<&'t str>, Complaint> {
    let Some(name) = text.strip_prefix('$') else { return Ok(vec![text]) };
    let unknown =
        || (format!("there is no list `{name}` under `[names]`"), suggestion(name, lists.keys()));
    Ok(lists.get(name).ok_or_else(unknown)?.iter().map(String::as_str).collect())
}

/// What a project's configuration adds to its rules.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Additions {
    pub(crate) names: Lists,
    pub(crate) values: BTreeMap<String, String>,
}

pub(crate) struct RuleSource {
    pub(crate) document: Document,
    pub(crate) file: RuleFile,
    /// A built-in rule's patterns are checked by testvet's own tests, which saves every run the time.
    pub(crate) is_built_in: bool,
}

/// A rule's documentation.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct RuleInfo {
    pub id: String,
    pub pack: Option<String>,
    pub is_default: bool,
    pub is_opt_in: bool,
    /// Under the configuration that it was loaded with.
    pub is_selected: bool,
    pub severity: Severity,
    pub summary: String,
    pub why: String,
    pub help: String,
    /// Each fix's title, and whether it is safe.
    pub fixes: Vec<(String, bool)>,
    pub names: BTreeMap<String, Vec<String>>,
    pub values: BTreeMap<String, String>,
    /// The first example, and its fixed form.
    pub example: Option<(String, Option<String>)>,
}

pub(crate) struct Rule {
    pub(crate) id: String,
    pub(crate) severity: Severity,
    pub(crate) report: Report,
    pub(crate) follows_calls: bool,
    pub(crate) marker: Option<String>,
    pub(crate) message: Template,
    pub(crate) help: Template,
    /// Any one of these sets triggers the rule. An empty set always does.
    pub(crate) triggers: Vec<Vec<Clue>>,
    pub(crate) queries: Queries,
    pub(crate) related: Vec<(Capture, String)>,
    pub(crate) fixes: Vec<FixRecipe>,
}

pub(crate) struct FixRecipe {
    pub(crate) title: String,
    pub(crate) is_safe: bool,
    pub(crate) at: Capture,
    pub(crate) action: Action,
    pub(crate) text: Template,
    pub(crate) imports: Vec<String>,
}

pub(crate) enum Action {
    Replace,
    Decorate,
    SetField(String),
    SetAttribute(String),
}

impl RuleSource {
    pub(crate) fn parse(document: Document, is_built_in: bool) -> Result<Self, Problem> {
        let file: RuleFile = document.parse()?;
        for word in [Some(&file.id), file.pack.as_ref(), file.marker.as_ref()].into_iter().flatten()
        {
            let text = word.get_ref();
            let is_kebab = text.starts_with(|c: char| c.is_ascii_lowercase())
                && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
            if !is_kebab || text == "all" {
                let message = format!(
                    "`{text}` can't be used: an id, pack or marker is lower-case letters, digits and hyphens, and not `all`"
                );
                return Err(document.problem(word.span(), message));
            }
        }
        Ok(Self { document, file, is_built_in })
    }

    /// A rule that reports each match of a query.
    pub(crate) fn of_query(query: &str) -> Result<Self, Problem> {
        let template =
            Document::new(PathBuf::new(), "id = 'query'\nsummary = 'A match.'\nmessage = '{site}'");
        let document = Document::new("query".into(), query);
        let file = RuleFile {
            query: Some(Spanned::new(0..document.text.len(), document.text.clone())),
            ..template.parse()?
        };
        Ok(Self { document, file, is_built_in: false })
    }

    pub(crate) fn id(&self) -> &str {
        self.file.id.get_ref()
    }

    pub(crate) fn pack(&self) -> Option<&str> {
        self.file.pack.as_ref().map(|pack| pack.get_ref().as_str())
    }

    pub(crate) fn is_raised_by_engine(&self) -> bool {
        [UNPARSED_CODE, UNUSED_SUPPRESSION].contains(&self.id())
    }

    fn with(&self, additions: &Additions) -> Additions {
        let mut own =
            Additions { names: self.file.names.clone(), values: self.file.values.clone() };
        own.names.iter_mut().for_each(|(name, list)| {
            list.extend(additions.names.get(name).into_iter().flatten().cloned())
        });
        own.values.iter_mut().for_each(|(name, value)| {
            value.clone_from(additions.values.get(name).unwrap_or(&self.file.values[name]))
        });
        own
    }

    pub(crate) fn compile(&self, additions: &Additions) -> Result<Rule, Problem> {
        let (file, document) = (&self.file, &self.document);
        let Additions { names, values } = self.with(additions);
        let queries = match &file.query {
            Some(query) => query::compile(self, &names, query)?,
            None if self.is_raised_by_engine() => Queries::default(),
            None => return Err(document.problem(file.id.span(), "missing key `query`")),
        };
        if !file.follow_calls && file.report != Report::Site {
            return Err(document.problem(
                file.id.span(),
                "with `follow-calls = false`, `report` can only be `site`",
            ));
        }
        let mut triggers = Vec::new();
        for trigger in &file.triggers {
            let clues = trigger::compile(trigger.get_ref(), &names);
            triggers.push(clues.map_err(|(message, help)| {
                document.problem(trigger.span(), message).with_help(help)
            })?);
        }
        if triggers.is_empty() && file.query.is_some() {
            triggers.push(Vec::new());
        }
        let template = |text| Template::compile(self, text, &queries, &values);
        let related = file
            .related
            .iter()
            .map(|(name, label)| Ok((self.capture(name, &queries)?, label.clone())));
        Ok(Rule {
            id: self.id().to_owned(),
            severity: file.severity,
            report: file.report,
            // Syntax is the same in every context, so there is nothing to follow.
            follows_calls: file.follow_calls
                && (queries.needs_values || file.report != Report::Site),
            marker: file.marker.clone().map(Spanned::into_inner),
            message: template(&file.message)?,
            help: file.help.as_ref().map(template).transpose()?.unwrap_or_default(),
            triggers,
            related: related.collect::<Result<_, _>>()?,
            fixes: file
                .fix
                .iter()
                .map(|fix| self.fix(fix, &queries, &values))
                .collect::<Result<_, _>>()?,
            queries,
        })
    }

    fn capture(&self, name: &Text, queries: &Queries) -> Result<Capture, Problem> {
        let plain = name.get_ref().trim_start_matches('@');
        let unknown =
            || self.document.problem(name.span(), format!("the query binds no capture `@{plain}`"));
        queries
            .bound_capture(plain)
            .ok_or_else(|| unknown().with_help(suggestion(plain, queries.bound_names())))
    }

    fn fix(
        &self,
        written: &Spanned<FixFile>,
        queries: &Queries,
        values: &BTreeMap<String, String>,
    ) -> Result<FixRecipe, Problem> {
        let fix = written.get_ref();
        let actions = [
            fix.replace.as_ref().map(|text| (Action::Replace, text)),
            fix.decorate.as_ref().map(|text| (Action::Decorate, text)),
            fix.set_field.as_ref().map(|set| (Action::SetField(set.name.clone()), &set.value)),
            fix.set_attribute
                .as_ref()
                .map(|set| (Action::SetAttribute(set.name.clone()), &set.value)),
        ];
        let mut actions = actions.into_iter().flatten();
        let (Some((action, text)), None) = (actions.next(), actions.next()) else {
            return Err(self.document.problem(
                written.span(),
                "a fix needs exactly one of `replace`, `decorate`, `set-field` and `set-attribute`",
            ));
        };
        Ok(FixRecipe {
            title: fix.title.clone(),
            is_safe: fix.safe,
            at: fix.at.as_ref().map_or(Ok(Capture::SITE), |name| self.capture(name, queries))?,
            action,
            text: Template::compile(self, text, queries, values)?,
            imports: fix.imports.clone(),
        })
    }

    pub(crate) fn info(&self, additions: &Additions, is_selected: bool) -> RuleInfo {
        let file = &self.file;
        let Additions { names, values } = self.with(additions);
        let help = file.help.as_ref().map(|help| help.get_ref().clone()).unwrap_or_default();
        let mut fixes: Vec<_> =
            file.fix.iter().map(|fix| (fix.get_ref().title.clone(), fix.get_ref().safe)).collect();
        fixes.dedup();
        RuleInfo {
            id: self.id().to_owned(),
            pack: self.pack().map(str::to_owned),
            is_default: file.default && !file.opt_in,
            is_opt_in: file.opt_in,
            is_selected,
            severity: file.severity,
            summary: file.summary.clone(),
            why: file.why.trim().to_owned(),
            help: values
                .iter()
                .fold(help, |help, (name, value)| help.replace(&format!("{{{name}}}"), value)),
            fixes,
            names,
            values,
            example: file.example.first().map(|example| {
                (example.code.get_ref().clone(), example.fixed.clone().map(Spanned::into_inner))
            }),
        }
    }
}
