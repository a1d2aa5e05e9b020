from rollscope.core.base.settings import Settings


def test_two_windows_keep_each_others_changes():
    Settings().save({"theme": "dark", "roots": []})
    first, second = Settings(), Settings()
    first_state, second_state = first.load(), second.load()
    first.save(first_state | {"theme": "light"})
    second.save(second_state | {"roots": ["/logs"]})
    assert Settings().load() == {"theme": "light", "roots": ["/logs"]}
