#include "web/assets.hpp"

#include <array>

#include "storage/model/embedded.hpp"

namespace opflake::web {

OPFLAKE_EMBEDDED(web_page)
OPFLAKE_EMBEDDED(web_icon)
OPFLAKE_EMBEDDED(web_app_js)
OPFLAKE_EMBEDDED(web_app_css)
OPFLAKE_EMBEDDED(web_text_woff2)
OPFLAKE_EMBEDDED(web_code_woff2)

std::span<const Asset> assets() {
  static const std::array kAssets{
      Asset{"index.html", "text/html; charset=utf-8", web_page()},
      Asset{"icon.svg", "image/svg+xml", web_icon()},
      Asset{"app.js", "text/javascript; charset=utf-8", web_app_js()},
      Asset{"app.css", "text/css; charset=utf-8", web_app_css()},
      Asset{"text.woff2", "font/woff2", web_text_woff2()},
      Asset{"code.woff2", "font/woff2", web_code_woff2()},
  };
  return kAssets;
}

}  // namespace opflake::web
