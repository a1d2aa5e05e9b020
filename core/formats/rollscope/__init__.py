"""The files of Rollscope's own run folder, as docs/run-folder.md describes them."""
