// The child of a fork has only the thread that forked. Any lock that another thread held stays locked there.
#pragma once

namespace kerf {

/// While one exists, a fork in another thread waits, so that the child finds this work finished or not begun.
/// They may nest. No user's callback may run under one, since it could be waiting for the thread that forks.
class NoFork {
 public:
  NoFork();
  ~NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
};

}  // namespace kerf
