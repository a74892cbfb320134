// Parsing the thousand functions that a source might call would take most of a compile. So of the functions between
// these two marks, compile/host/unused.cc keeps only those whose names the rest of the text has.
#pragma once

#define __HIPJIT_OPTIONAL __hipjit_optional
#define __HIPJIT_END_OPTIONAL __hipjit_end_optional
