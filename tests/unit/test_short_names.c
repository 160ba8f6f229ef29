#include "host/analyses/profile/outline.h"
#include "tests/unit/short_names.h"
#include "tests/unit/unit.h"

static void check_outline(const char *name, enum outline_detail detail, const char *expected)
{
	AUTO(buffer_free) struct buffer out = {0};

	outline_add(&out, name, detail);
	CU_ASSERT_STRING_EQUAL(buffer_text(&out), expected);
	if (strcmp(buffer_text(&out), expected) != 0)
		printf("%s became %s\n", name, buffer_text(&out));
}

TEST(lists_and_return_types_go)
{
	static const char *const cases[][2] = {
		{"std::pair<int, char>* a::B<a::C<int> >::f<int>(int (*)(char)) const &",
		 "a::B<>::f<>"},
		{"(anonymous namespace)::Sink::run[abi:cxx11]()", "Sink::run"},
		{"a::f(int) const::{lambda(int)#2}::operator()(int) const",
		 "a::f::{lambda#2}::operator()"},
		{"auto f()::{lambda(auto:1)#1}::operator()<int>(int) const",
		 "f::{lambda#1}::operator()<>"},
		{"std::ostream& std::operator<< <char>(std::ostream&, char)", "std::operator<< <>"},
		{"bool operator><A>(A, A)", "operator><>"},
		{"A::operator->() const", "A::operator->"},
		{"A::operator<=(A const&)", "A::operator<="},
		{"A::operator char const*() const", "A::operator char const*"},
		{"operator new[](unsigned long)", "operator new[]"},
		{"std::enable_if<(1)<(2), void>::type f<1>(int)", "f<>"},
		{"decltype ({parm#1}->x) f<A>(A)", "f<>"},
		{"non-virtual thunk to A::f(int)", "non-virtual thunk to A::f"},
		{"A::f(int)@plt", "A::f@plt"},
		{"<alloc::vec::Vec<T,A> as core::ops::Drop>::drop",
		 "<alloc::vec::Vec<> as core::ops::Drop>::drop"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_outline(cases[i][0], OUTLINE_BARE, cases[i][1]);
}

TEST(other_languages_keep_their_names)
{
	static const char *const names[] = {"main.(*Server).Run",
					    "py::<module>:/opt/a.py",
					    "Lapp/Main;::hash(I)V",
					    "JS:*parse /a.js:3:9",
					    "f<(",
					    ""};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		check_outline(names[i], OUTLINE_BARE, names[i]);
}

TEST(a_list_that_is_shown_loses_its_scopes)
{
	const char *name = "void ns::List<ns::Item<int> >::add<int>(ns::Item<int> const&) const";

	check_outline(name, OUTLINE_PARAMETERS, "ns::List<>::add<>(Item<> const&) const");
	check_outline(name, OUTLINE_ARGUMENTS, "ns::List<Item<>>::add<int>");
}

TEST(random_names_stay_apart_and_fit)
{
	static const char *const parts[] = {"a",	"Long_name_of_a_thing",
					    "::",	"<",
					    ">",	"(",
					    ")",	" ",
					    "operator", " const",
					    "<int>",	"(int)",
					    " #1",	"é"};
	unsigned seed = 1;

	for (int round = 0; round < 50; round++) {
		AUTO(buffer_free) struct buffer lines = {0};

		for (int i = 0; i < 4000; i++)
			buffer_add_text(&lines,
					rand_r(&seed) % 10
						? parts[(size_t)rand_r(&seed) % ARRAY_SIZE(parts)]
						: "\n");
		CU_ASSERT(short_names_hold(buffer_text(&lines)));
	}
}
