//! Writes a file so that a failure leaves it as it was, and success changes nothing but its text.

use std::fs::{self, File, Metadata};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};

use crate::problem::Problem;

/// Gives a file its fixed text, through any symlink, unless it no longer holds `before`. The file
/// keeps its mode, owner, hard links and extended attributes.
pub fn write_fixed(path: &Path, before: &[u8], after: &[u8]) -> Result<(), Problem> {
    let failed = |error| Problem::in_file(path, format!("cannot write the fixes: {error}"));
    let metadata = path.metadata().map_err(failed)?;
    if !metadata.is_file() {
        return Err(failed(io::Error::other("it is not a regular file")));
    }
    let text = fs::read(path).map_err(failed)?;
    // It was fixed under another of its hard links.
    if text == after {
        return Ok(());
    }
    if text != before {
        let message = "the fixes were dropped, because the file changed while it was being checked";
        return Err(Problem::in_file(path, message));
    }
    write_safely(path, after).map_err(failed)
}

pub(crate) fn write_safely(path: &Path, contents: &[u8]) -> io::Result<()> {
    match path.metadata() {
        Ok(metadata) if !metadata.is_file() => Err(io::Error::other("it is not a regular file")),
        Ok(metadata) if metadata.permissions().readonly() => {
            Err(io::Error::other("the file is read-only"))
        }
        Ok(metadata) => replace(&dunce::canonicalize(path)?, &metadata, contents),
        Err(error) if error.kind() == io::ErrorKind::NotFound => create(path, contents),
        Err(error) => Err(error),
    }
}

/// The file appears only once it is whole.
fn create(path: &Path, contents: &[u8]) -> io::Result<()> {
    let path = behind_links(path);
    let open = |path: &Path| File::create_new(path);
    // Opened in the usual way it gets the usual mode, where a temporary file is private.
    let mut temporary = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), open)?;
    temporary.write_all(contents)?;
    temporary.persist(&path).map(drop).map_err(|error| error.error)
}

/// Where a chain of symlinks ends, whether or not anything is there. It is known to have no loop.
fn behind_links(path: &Path) -> PathBuf {
    let mut path = path.to_owned();
    while let Ok(target) = path.read_link() {
        path = path.parent().unwrap_or(&path).join(target);
    }
    path
}

/// Replaces a file in one step if a new one can stand for it in every way, or else in place.
fn replace(path: &Path, metadata: &Metadata, contents: &[u8]) -> io::Result<()> {
    // A rename would get past the file's own permissions.
    let file = File::options().write(true).open(path)?;
    if let Ok(mut temporary) = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)) {
        temporary.write_all(contents)?;
        if can_stand_for(temporary.as_file(), &file) {
            temporary.as_file().set_permissions(metadata.permissions())?;
            // This fails where the file is a mount of its own.
            if temporary.persist(path).is_ok() {
                return Ok(());
            }
        }
    }
    overwrite(file, &fs::read(path)?, contents)
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn can_stand_for(new: &File, old: &File) -> bool {
    use std::os::unix::fs::MetadataExt;

    // Any name is too long for this buffer.
    let has_attributes = |file| match rustix::fs::flistxattr(file, &mut [0u8; 1][..]) {
        Ok(length) => length > 0,
        Err(error) => error != rustix::io::Errno::NOTSUP,
    };
    let (Ok(own), Ok(other)) = (new.metadata(), old.metadata()) else { return false };
    (own.uid(), own.gid(), 1) == (other.uid(), other.gid(), other.nlink())
        && !has_attributes(old)
        && !has_attributes(new)
}

/// Links, access lists and attributes can't be seen here.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn can_stand_for(_: &File, _: &File) -> bool {
    false
}

fn overwrite(mut file: File, before: &[u8], contents: &[u8]) -> io::Result<()> {
    let put = |file: &mut File, text: &[u8]| {
        file.rewind()?;
        file.write_all(text)?;
        file.set_len(text.len() as u64)
    };
    // Growing it first meets a full disk or a quota before any of the old text is lost.
    file.seek(io::SeekFrom::End(0))?;
    let padding = vec![b'\n'; contents.len().saturating_sub(before.len())];
    if let Err(error) = file.write_all(&padding) {
        file.set_len(before.len() as u64)?;
        return Err(error);
    }
    let written = put(&mut file, contents);
    if written.is_err() {
        put(&mut file, before)?;
    }
    written
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_changed_meanwhile_is_left_alone() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(file.path(), "newer").unwrap();
        let problem = write_fixed(file.path(), b"checked", b"fixed").unwrap_err();
        assert!(problem.message.contains("changed"), "{problem:?}");
        assert_eq!(fs::read(file.path()).unwrap(), b"newer");
    }

    #[test]
    fn a_file_is_made_and_then_grows_and_shrinks() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        for text in ["some", "somewhat more", "less"] {
            write_safely(&path, text.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        let twin = folder.path().join("twin");
        fs::hard_link(&path, &twin).unwrap();
        for text in ["more again", "little"] {
            write_safely(&path, text.as_bytes()).unwrap();
            assert_eq!(fs::read_to_string(&twin).unwrap(), text);
        }
    }
}
