/* DLPack's `DLTensor`: from DLPack's own header if there is one, else declared here with the same layout.
 * If your copy of that header is not found as <dlpack/dlpack.h>, include it before any of kerf's. */
#pragma once

#if !defined(DLPACK_DLPACK_H_) && defined(__has_include)
#if __has_include(<dlpack/dlpack.h>)
#include <dlpack/dlpack.h>
#endif
#endif

#ifndef DLPACK_DLPACK_H_
/* NOLINTBEGIN(modernize-*,readability-identifier-naming): this is C, with DLPack's names */
#include <stdint.h>

typedef enum { kDLCPU = 1, kDLCUDA = 2, kDLCUDAHost = 3, kDLCUDAManaged = 13 } DLDeviceType;
typedef enum { kDLInt = 0, kDLUInt = 1, kDLFloat = 2, kDLBfloat = 4, kDLBool = 6 } DLDataTypeCode;

typedef struct {
  DLDeviceType device_type;
  int32_t device_id;
} DLDevice;

typedef struct {
  uint8_t code;
  uint8_t bits;
  uint16_t lanes;
} DLDataType;

typedef struct {
  void* data;
  DLDevice device;
  int32_t ndim;
  DLDataType dtype;
  int64_t* shape;
  /* In elements. Null means row-major. */
  int64_t* strides;
  uint64_t byte_offset;
} DLTensor;
/* NOLINTEND(modernize-*,readability-identifier-naming) */
#endif
