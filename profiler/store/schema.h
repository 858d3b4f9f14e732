#pragma once

#include "profiler/store/sqlite.h"

namespace fusescope {

/// Gives an empty database the store's tables, and brings an older store up to date, all or nothing.
/// Throws StoreError, having written nothing, for another program's database or a newer store.
void migrate(Database& database);

}  // namespace fusescope
