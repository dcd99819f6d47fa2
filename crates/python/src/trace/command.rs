//! Which programs a command line starts.

use crate::syntax::literal::GAP;

/// Programs that run the command given in their own arguments.
const LAUNCHERS: [&[u8]; 8] =
    [b"env", b"exec", b"nice", b"nohup", b"stdbuf", b"sudo", b"time", b"timeout"];
const SHELLS: [&[u8]; 4] = [b"bash", b"dash", b"sh", b"zsh"];

/// The file names, without folder or `.exe`, of the programs that a shell command starts.
pub(crate) fn programs_in_script(script: &[u8]) -> Vec<Vec<u8>> {
    // A backslash is far more often Windows' separator than an escape.
    let script: Vec<u8> =
        script.iter().map(|&byte| if byte == b'\\' { b'/' } else { byte }).collect();
    let mut quote = None;
    let commands = script.split(|&byte| {
        match quote {
            Some(open) if byte == open => quote = None,
            None if matches!(byte, b'"' | b'\'') => quote = Some(byte),
            _ => {}
        }
        quote.is_none() && b";&|\n(".contains(&byte)
    });
    commands.flat_map(|command| programs_in_arguments(&split(command))).collect()
}

/// The same for an argument vector.
pub(crate) fn programs_in_arguments(arguments: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let mut programs: Vec<Vec<u8>> = Vec::new();
    let mut words = arguments.iter();
    while let Some(word) = words.next() {
        if let Some(launcher) = programs.last() {
            if takes_value(launcher, word) {
                words.next();
            }
            if matches!(word[..], [b'-' | b'0'..=b'9', ..] | [GAP]) {
                continue;
            }
        }
        if word.contains(&b'=') {
            continue;
        }
        let name = file_name(word);
        programs.push(name.to_vec());
        if SHELLS.contains(&name)
            && let Some(script) = script_of(words.as_slice())
        {
            programs.extend(crate::limits::deeper(|| programs_in_script(script)));
        }
        if !LAUNCHERS.contains(&name) {
            break;
        }
    }
    programs
}

/// Whether a launcher's option is followed by a value of its own.
fn takes_value(launcher: &[u8], option: &[u8]) -> bool {
    match launcher {
        b"timeout" => matches!(option, b"-s" | b"--signal" | b"-k" | b"--kill-after"),
        b"env" => matches!(option, b"-u" | b"--unset" | b"-C" | b"--chdir"),
        b"sudo" => matches!(option, b"-u" | b"--user" | b"-g" | b"--group"),
        b"stdbuf" => matches!(option, b"-i" | b"-o" | b"-e"),
        b"time" => matches!(option, b"-f" | b"--format" | b"-o" | b"--output"),
        _ => false,
    }
}

/// The script that a shell's arguments give it with `-c`, among any other options.
fn script_of(arguments: &[Vec<u8>]) -> Option<&[u8]> {
    let mut words = arguments.iter();
    let mut has_script = false;
    loop {
        match &words.next()?[..] {
            [b'-', b'-', ..] => {}
            [b'-' | b'+', letters @ ..] => {
                has_script |= letters.contains(&b'c');
                if letters.iter().any(|letter| letter.eq_ignore_ascii_case(&b'o')) {
                    words.next();
                }
            }
            script => return if has_script { Some(script) } else { None },
        }
    }
}

fn split(command: &[u8]) -> Vec<Vec<u8>> {
    shlex::bytes::Shlex::new(command).collect()
}

fn file_name(path: &[u8]) -> &[u8] {
    let name = path.rsplit(|byte| b"/\\".contains(byte)).next().unwrap_or(path);
    // An unknown suffix is most likely `.exe`, and an unknown prefix a folder.
    let name = name.strip_suffix(&[GAP]).filter(|rest| !rest.is_empty()).unwrap_or(name);
    let name = name.strip_prefix(&[GAP]).filter(|rest| !rest.is_empty()).unwrap_or(name);
    name.strip_suffix(b".exe").unwrap_or(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn programs(script: &str) -> Vec<String> {
        programs_in_script(script.as_bytes())
            .into_iter()
            .map(|name| String::from_utf8(name).unwrap())
            .collect()
    }

    #[test]
    fn finds_the_program_and_not_its_arguments() {
        assert_eq!(programs("A=1 /usr/bin/gdb --batch x"), ["gdb"]);
        assert_eq!(programs("echo 'a; gdb' gdb"), ["echo"]);
        assert_eq!(programs(r#""C:\Program Files\gdb.exe" -x"#), ["gdb"]);
    }

    #[test]
    fn sees_through_lists_launchers_and_shells() {
        assert_eq!(
            programs("cd x && timeout -k 5 60 gdb | tee log"),
            ["cd", "timeout", "gdb", "tee"]
        );
        assert_eq!(programs("bash -lc 'gdb -q'"), ["bash", "gdb"]);
        assert_eq!(
            programs("timeout -s KILL 6 bash -eo pipefail -c gdb"),
            ["timeout", "bash", "gdb"]
        );
        assert_eq!(programs("bash -e script.sh -c gdb"), ["bash"]);
    }
}
