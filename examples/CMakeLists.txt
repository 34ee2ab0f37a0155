foreach(name IN ITEMS demo nerf qkv_rope recommender recurrences router sampler)
  string(REPLACE _ - target kerf-example-${name})
  add_executable(${target} ${name}.cpp)
  kerf_configure(${target})
  target_link_libraries(${target} PRIVATE kerf::kerf)
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
  list(APPEND targets ${target})

  if(KERF_BUILD_TESTS)
    foreach(device IN ITEMS emulator cuda)
      # A folder for each device, since an example may write a file.
      file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${device})
      add_test(NAME example.${name}.${device} COMMAND ${target} ${device}
               WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${device})
      set_tests_properties(example.${name}.${device} PROPERTIES LABELS examples SKIP_RETURN_CODE 77)
    endforeach()
  endif()
endforeach()

add_custom_target(kerf-examples DEPENDS ${targets})
set(kerf_examples ${targets} PARENT_SCOPE)
