# Puts the style sheets and scripts into the report's page, and that into a C++ source file.
#
#   cmake -DASSETS=FOLDER -DOUTPUT=FILE -P EmbedPage.cmake

# The frame's files come first, since the others build on them.
function(join_assets extension result)
  file(GLOB frame "${ASSETS}/frame/*.${extension}")
  file(GLOB pages "${ASSETS}/*.${extension}")
  set(joined "")
  foreach(path IN LISTS frame pages)
    file(READ "${path}" text)
    if(text MATCHES "</script|</style|<!--")
      message(FATAL_ERROR "${path} holds ${CMAKE_MATCH_0}, which would end its element in the page")
    endif()
    string(APPEND joined "${text}\n")
  endforeach()
  set(${result} "${joined}" PARENT_SCOPE)
endfunction()

join_assets(css style)
join_assets(js script)
file(READ "${ASSETS}/page.html" page)
string(REPLACE "@STYLE@" "${style}" page "${page}")
string(REPLACE "@SCRIPT@" "${script}" page "${page}")
file(WRITE "${OUTPUT}" "#include <string_view>
namespace commreplay {
std::string_view PageTemplate();
std::string_view PageTemplate() { return R\"embedded_page(${page})embedded_page\"; }
}
")
