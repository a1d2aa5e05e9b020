"""Real git repositories."""

import subprocess


def git(folder, *arguments):
    settings = "-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
    done = subprocess.run(["git", "-C", str(folder), *settings, *arguments], capture_output=True, check=True)
    return done.stdout.decode()


def write_files(folder, files):
    """None deletes a file."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            (folder / name).unlink(missing_ok=True)
        else:
            (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())


def commit(folder, files):
    """Makes the repository where there is none. Gives the commit."""
    write_files(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", "-q")
    git(folder, "add", "-A")
    git(folder, "commit", "-qm", "work")
    return git(folder, "rev-parse", "HEAD").strip()


def patch_of(folder, files, *options):
    """What these changes look like to git. They are undone again."""
    write_files(folder, files)
    git(folder, "add", "-A")
    patch = git(folder, "diff", "HEAD", *options)
    git(folder, "reset", "-q", "--hard")
    return patch


def write_rsl_rl_diff(run, head, patch):
    """As rsl_rl's logger does. Early versions have no commit."""
    start = f"--- git commit ---\n{head}\n\n\n" if head else ""
    text = f"{start}--- git status ---\nOn branch main \n\n\n--- git diff ---\n" + patch.removesuffix("\n")
    write_files(run, {"git/lab.diff": text})
