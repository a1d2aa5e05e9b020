"""The files of Rollscope's own run folder, as docs/reference/run-folder.md describes them."""
