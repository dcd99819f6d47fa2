//! The places that could not be judged, by cause, with what would settle each.

use std::collections::BTreeMap;

use testvet_engine::{Cause, Doubt, Unjudged};

use super::{Console, Report, clean, counted};

pub(crate) fn describe_doubt(Doubt { cause, name }: &Doubt) -> String {
    let name = clean(name);
    match cause {
        Cause::Fixture => format!("the fixture `{name}` can't be seen"),
        Cause::Base if name.is_empty() => "a base class is computed".to_owned(),
        Cause::Base => format!("the base class `{name}` can't be seen"),
        Cause::Wrapper => format!("the context manager or decorator `{name}` can't be seen"),
        Cause::Call => format!("`{name}` may put it back"),
        Cause::Write => {
            format!("`{name}` writes a key or a value that is not known, and so may put it back")
        }
        Cause::Branch => format!("`{name}` puts it back only under a condition that is not known"),
        Cause::Escape => format!("`{name}` is handed it, and may close or stop it"),
        Cause::Exposure => format!("`{name}` is handed the object, and may change it"),
        Cause::Bound => format!("`{name}` lies past a bound on calls"),
        Cause::Reach => format!("it is not known whether the test reaches `{name}`"),
    }
}

/// The lines of `testvet.toml` that say what the unseen code does, if there are any such.
pub(super) fn remedy(Doubt { cause, name }: &Doubt) -> Option<String> {
    let is_name =
        !name.is_empty() && name.chars().all(|it| it.is_alphanumeric() || "_.*".contains(it));
    let row = match cause {
        _ if !is_name => return None,
        Cause::Fixture => "[[guard]]\nfixtures",
        Cause::Base => "[[guard]]\nbases",
        Cause::Wrapper => "[[guard]]\ncalls",
        Cause::Call => "[[reset]]\ncalls",
        Cause::Escape => {
            return Some(format!(
                "[[reset]]\ncalls = [\"{name}\"]  # if it closes and stops nothing"
            ));
        }
        Cause::Write | Cause::Branch | Cause::Exposure | Cause::Bound | Cause::Reach => {
            return None;
        }
    };
    Some(format!(
        "{row} = [\"{name}\"]\nrestores = []  # the places that it puts back, such as \"os.environ\""
    ))
}

pub(super) fn by_cause(report: &Report, console: &Console) -> String {
    let mut groups = BTreeMap::<&Doubt, Vec<&Unjudged>>::new();
    for unjudged in report.unjudged() {
        groups.entry(&unjudged.doubt).or_default().push(unjudged);
    }
    let mut groups = Vec::from_iter(groups);
    groups.sort_by_key(|(_, places)| std::cmp::Reverse(places.len()));
    let mut text = String::new();
    for (doubt, places) in groups {
        let count = counted(places.len(), "place");
        text += &format!("{count} not judged, because {}:\n", describe_doubt(doubt));
        for Unjudged { rule, location, .. } in places {
            text += &format!("  {}: {rule}\n", console.place(location));
        }
        if let Some(lines) = remedy(doubt) {
            let lines = textwrap::indent(&lines, "  ");
            text += &format!("To settle that, add to your configuration:\n{lines}\n");
        }
        text.push('\n');
    }
    if report.unjudged().any(|it| remedy(&it.doubt).is_some()) {
        text += "Those rows are for testvet.toml. In pyproject.toml, write `[[tool.testvet.guard]]` and so on.\n\n";
    }
    text
}
