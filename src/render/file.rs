//! Writes a file so that a reader sees the old one or the new one, and never half of either.

use std::fs;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Context, Result};

/// Replaces the file at `path`, whose folder must exist. After a failure the old file is as it was.
pub fn write_atomically(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    write_atomically_with(path, |out| Ok(out.write_all(contents.as_ref())?))
}

/// As [`write_atomically`], for contents too large to hold in memory.
pub fn write_atomically_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    replace(path, write).with_context(|| format!("cannot write \"{}\"", path.display()))
}

fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &fs::File| {
        let mut out = BufWriter::new(file);
        write(&mut out)?;
        anyhow::Ok(out.flush()?)
    };
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        // A device or pipe, such as /dev/null, is written to and never replaced.
        return fill(&fs::File::create(path)?);
    }
    // A symbolic link stays one: what it points to is replaced.
    let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().context("it names no file")?;
    // Opened by us, the file gets the usual permissions and not those of a secret.
    let new = tempfile::Builder::new().make_in(folder, |path| fs::File::create_new(path))?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    fill(new.as_file())?;
    new.as_file().sync_all()?;
    new.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("list.txt");
        write_atomically(&path, "old").unwrap();
        let failed = write_atomically_with(&path, |out| {
            out.write_all(&[b'x'; 100_000])?;
            anyhow::bail!("out of ink")
        });
        assert!(format!("{:#}", failed.unwrap_err()).contains("list.txt\": out of ink"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
