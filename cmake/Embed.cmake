# Run by kerf_embed: writes OUTPUT, which defines FUNCTION to give the names and texts of FILES.
set(entries "")
foreach(path IN LISTS FILES)
  file(READ ${path} text)
  cmake_path(GET path FILENAME name)
  string(APPEND entries "      {\"kerf/${name}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"${HEADER}\"

std::span<const kerf::codegen::EmbeddedFile> ${FUNCTION}() {
  static constexpr kerf::codegen::EmbeddedFile files[] = {
${entries}  };
  return files;
}
")
