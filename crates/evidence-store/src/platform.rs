//! The calls that differ between systems.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io;
use std::path::Path;

/// Opens a regular file. On Unix it follows no link, waits on no pipe, and creates with mode 0600.
pub(crate) fn open(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::OpenOptionsExt;

        use rustix::fs::OFlags;
        options.mode(0o600).custom_flags((OFlags::NOFOLLOW | OFlags::NONBLOCK).bits() as i32);
    }
    let file = options.open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(io::Error::other("not a regular file")) }
}

/// Makes one folder, for the owner alone.
pub(crate) fn make_folder(path: &Path) -> io::Result<()> {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.create(path)
}

/// Makes a folder's names durable, where the system can.
pub(crate) fn sync_folder(path: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(path)?.sync_all() } else { Ok(()) }
}

/// The account that owns `file`, or with none, the one that runs this process.
#[cfg(unix)]
pub(crate) fn user(file: Option<&Path>) -> Option<String> {
    use std::os::unix::fs::MetadataExt;

    let ours = rustix::process::getuid().as_raw();
    let uid = file.map_or(Some(ours), |file| Some(file.symlink_metadata().ok()?.uid()))?;
    let (accounts, number) = (std::fs::read("/etc/passwd").unwrap_or_default(), uid.to_string());
    let accounts = String::from_utf8_lossy(&accounts);
    let account = accounts.lines().find(|line| line.split(':').nth(2) == Some(&number));
    let listed = account.and_then(|line| line.split(':').next()).map(str::to_owned);
    // macOS and directory services keep their accounts elsewhere.
    listed.or_else(|| std::env::var("USER").ok().filter(|_| uid == ours)).or(Some(number))
}

#[cfg(not(unix))]
pub(crate) fn user(_: Option<&Path>) -> Option<String> {
    std::env::var("USERNAME").ok()
}

#[cfg(unix)]
pub(crate) fn host() -> Option<String> {
    Some(rustix::system::uname().nodename().to_string_lossy().into_owned())
}

#[cfg(not(unix))]
pub(crate) fn host() -> Option<String> {
    std::env::var("COMPUTERNAME").ok()
}
