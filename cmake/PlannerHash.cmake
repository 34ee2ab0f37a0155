# Writes OUTPUT, which defines planner_hash() as the hash of the contents of FILES.
set(hashes "")
foreach(path IN LISTS FILES)
  file(SHA256 ${path} hash)
  string(APPEND hashes ${hash})
endforeach()
string(SHA256 hash "${hashes}")
file(WRITE ${OUTPUT} "#include \"runtime/cache/planner_hash.hpp\"

const char* kerf::runtime::planner_hash() { return \"${hash}\"; }
")
