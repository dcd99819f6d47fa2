//! `testvet rule`.

use testvet_engine::{Options, Problem, RuleInfo, Workspace};

use crate::args::RuleArgs;
use crate::output::{Console, clean_lines};

pub(crate) fn run(args: &RuleArgs, options: Options, console: &mut Console) -> Result<(), Problem> {
    let folder = options.working_directory.clone();
    let workspace = Workspace::new(args.config.applied_to(options));
    let text = match &args.id {
        Some(name) => {
            let mut rules = workspace.rules(&folder)?;
            rules.retain(|it| it.pack.as_ref().is_some_and(|pack| pack.eq_ignore_ascii_case(name)));
            if rules.is_empty() {
                explanation(&workspace.rule(&folder, name)?, "#")
            } else {
                listing(&rules)
            }
        }
        None if args.all => reference(&workspace.rules(&folder)?),
        None => {
            listing(&workspace.rules(&folder)?) + &sub_queries(&workspace.public_queries(&folder)?)
        }
    };
    console.print(clean_lines(&text));
    Ok(())
}

fn listing(rules: &[RuleInfo]) -> String {
    let pack = |rule: &RuleInfo| rule.pack.clone().unwrap_or_default();
    let id_width = rules.iter().map(|rule| rule.id.len()).max().unwrap_or(0);
    let pack_width = rules.iter().map(|rule| pack(rule).len()).max().unwrap_or(0);
    let row = |rule: &RuleInfo| {
        format!(
            "{:id_width$}  {:pack_width$}  {:3}  {}{}\n",
            rule.id,
            pack(rule),
            if rule.is_selected { "on" } else { "off" },
            rule.summary,
            replacement(rule),
        )
    };
    rules.iter().map(row).collect()
}

fn sub_queries(queries: &[(String, String)]) -> String {
    let width = queries.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let rows = queries.iter().map(|(name, summary)| format!("  {name:width$}  {summary}\n"));
    format!(
        "\nSub-queries for your own rules, with the captures that each takes and [may give]:\n{}",
        rows.collect::<String>()
    )
}

fn replacement(rule: &RuleInfo) -> String {
    rule.replaces.as_ref().map(|what| format!(" It replaces {what}.")).unwrap_or_default()
}

fn availability(rule: &RuleInfo) -> &'static str {
    match (rule.is_default, rule.is_opt_in) {
        (true, _) => "on by default",
        (_, true) => "opt-in, by its id",
        _ => "opt-in, by its pack",
    }
}

fn reference(rules: &[RuleInfo]) -> String {
    let mut text =
        String::from("# Rules\n\nGenerated from the rule files by `testvet rule --all`.\n\n");
    text += "| Rule | Pack | Selection | Finds |\n|---|---|---|---|\n";
    for rule in rules {
        let pack = rule.pack.as_deref().unwrap_or_default();
        text += &format!(
            "| [`{0}`](#{0}) | {pack} | {1} | {2} |\n",
            rule.id,
            availability(rule),
            rule.summary.replace('|', "\\|")
        );
    }
    for rule in rules {
        text += &format!("\n{}", explanation(rule, "##"));
    }
    text
}

fn explanation(rule: &RuleInfo, heading: &str) -> String {
    let pack =
        rule.pack.as_ref().map(|pack| format!(" It is in the pack `{pack}`.")).unwrap_or_default();
    let mut paragraphs =
        vec![format!("{heading} {}", rule.id), rule.summary.clone(), rule.why.clone()];
    if !rule.help.is_empty() {
        paragraphs.push(format!("**Instead:** {}", rule.help));
    }
    if let Some((code, fixed)) = &rule.example {
        paragraphs.push(format!("```python\n{}\n```", code.trim_end()));
        if let Some(fixed) = fixed {
            paragraphs.push(format!("After the fix:\n\n```python\n{}\n```", fixed.trim_end()));
        }
    }
    let mut facts = format!("- This rule is {}.{pack}{}", availability(rule), replacement(rule));
    for (title, is_safe) in &rule.fixes {
        facts += &format!("\n- Fix ({}): {title}.", if *is_safe { "safe" } else { "unsafe" });
    }
    for (name, entries) in &rule.names {
        let quoted: Vec<_> = entries.iter().map(|entry| format!("`{entry}`")).collect();
        let entries = if quoted.is_empty() { "empty".to_owned() } else { quoted.join(", ") };
        facts += &format!("\n- List `{name}`: {entries}.");
    }
    for (name, value) in &rule.values {
        facts += &format!("\n- Value `{name}`: `{value}`.");
    }
    paragraphs.push(facts);
    paragraphs.retain(|paragraph| !paragraph.is_empty());
    paragraphs.join("\n\n") + "\n"
}
