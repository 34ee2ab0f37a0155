#include "support/fork.hpp"

#include <pthread.h>

#include <new>

namespace kerf {
namespace {

// Work takes it to read, and a fork to write. A fork that waits goes before new work, or it might never go.
pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
thread_local int depth = 0;

// A fork from within the work starts a compiler, and must not wait for itself.
void before_fork() {
  if (depth == 0) ::pthread_rwlock_wrlock(&gate);
}

void in_parent() {
  if (depth == 0) ::pthread_rwlock_unlock(&gate);
}

// The lock counts waiting threads that the child does not have.
void in_child() { new (&gate) pthread_rwlock_t PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP; }

[[maybe_unused]] const int registration = ::pthread_atfork(before_fork, in_parent, in_child);

}  // namespace

NoFork::NoFork() {
  if (depth++ == 0) ::pthread_rwlock_rdlock(&gate);
}

NoFork::~NoFork() {
  if (--depth == 0) ::pthread_rwlock_unlock(&gate);
}

}  // namespace kerf
