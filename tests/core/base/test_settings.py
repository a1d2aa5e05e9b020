from rollscope.core.base.settings import Settings


def test_two_windows_keep_each_others_changes():
    Settings().save({"theme": "dark", "roots": []})
    first, second = Settings(), Settings()
    first_state, second_state = first.load(), second.load()
    first.save(first_state | {"theme": "light"})
    second.save(second_state | {"roots": ["/logs"]})
    assert Settings().load() == {"theme": "light", "roots": ["/logs"]}


def test_two_first_launches_keep_each_others_entries_of_one_section():
    defaults = {"window": {"theme": "system", "geometry": ""}, "formulas": {"old": "a"}, "recent": []}
    first, second = Settings(), Settings()
    for settings in first, second:
        settings.load()
        settings.note_defaults(defaults)
    first.save({"window": {"theme": "dark", "geometry": "1"}, "formulas": {"old": "a", "x": "b"}, "recent": ["/logs"]})
    second.save(defaults | {"window": {"theme": "system", "geometry": "2"}, "formulas": {"y": "c"}})
    assert Settings().load() == {
        "window": {"theme": "dark", "geometry": "2"},
        "formulas": {"x": "b", "y": "c"},
        "recent": ["/logs"],
    }
