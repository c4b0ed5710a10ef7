// What a launch function uses of Metal, as Apple documents it. One class plays every part, and prints what is encoded.
// It aborts where Metal's validation layer would.
#pragma once
#include <assert.h>
#include <objc/runtime.h>
#include <stdio.h>
#include <string.h>

typedef unsigned long NSUInteger;
typedef struct { NSUInteger width, height, depth; } MTLSize;
inline MTLSize MTLSizeMake(NSUInteger width, NSUInteger height, NSUInteger depth) { return {width, height, depth}; }
enum { MTLLanguageVersion3_2, MTLMathModeSafe, MTLMathFloatingPointFunctionsPrecise, MTLResourceStorageModeShared,
       MTLResourceStorageModePrivate, MTLResourceUsageRead, MTLResourceUsageWrite, MTLPipelineOptionNone };

__attribute__((objc_root_class)) @interface NSObject { Class isa; } + (instancetype)new; @end
@interface NSString : NSObject { @public const char* text; unsigned length; } @end
@interface NXConstantString : NSString @end
@interface NSAutoreleasePool : NSObject @end
@class NSError;
@protocol MTLDevice;
@protocol MTLFunction @end
@interface MTLCompileOptions : NSObject @property int languageVersion, mathMode, mathFloatingPointFunctions; @end
@interface MTLComputePipelineDescriptor : NSObject
@property(assign) id<MTLFunction> computeFunction;
@property NSUInteger maxTotalThreadsPerThreadgroup;
@end
@protocol MTLBuffer @property(readonly) unsigned long long gpuAddress; @end
@protocol MTLLibrary
@property(readonly) id<MTLDevice> device;
- (id<MTLFunction>)newFunctionWithName:(NSString*)name;
@end
@protocol MTLComputePipelineState
@property(readonly) NSUInteger maxTotalThreadsPerThreadgroup, staticThreadgroupMemoryLength, threadExecutionWidth;
@property(readonly) id<MTLDevice> device;
@end
@protocol MTLDevice
@property(readonly) NSUInteger maxThreadgroupMemoryLength;
- (id<MTLLibrary>)newLibraryWithSource:(NSString*)s options:(MTLCompileOptions*)o error:(NSError**)e;
- (id<MTLComputePipelineState>)newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)d options:(int)o
                                                          reflection:(id*)r error:(NSError**)e;
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)n options:(int)o;
- (id<MTLBuffer>)newBufferWithBytes:(const void*)p length:(NSUInteger)n options:(int)o;
@end
@protocol MTLComputeCommandEncoder
@property(readonly) id<MTLDevice> device;
- (void)setComputePipelineState:(id<MTLComputePipelineState>)state;
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index;
- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index;
- (void)useResource:(id<MTLBuffer>)resource usage:(int)usage;
- (void)dispatchThreadgroups:(MTLSize)grid threadsPerThreadgroup:(MTLSize)block;
@end

@implementation NSObject
+ (instancetype)new { return class_createInstance(self, 0); }
+ (instancetype)alloc { return [self new]; }
- (instancetype)init { return self; }
- (void)drain {}
@end
@implementation NSString @end
@implementation NXConstantString @end
@implementation NSAutoreleasePool @end
@interface MTLCompileOptions () @end
@implementation MTLCompileOptions @dynamic languageVersion, mathMode, mathFloatingPointFunctions;
- (void)setLanguageVersion:(int)version {}
- (void)setMathMode:(int)mode {}
- (void)setMathFloatingPointFunctions:(int)functions {}
@end

static id described_function;
static NSUInteger described_threads;
@implementation MTLComputePipelineDescriptor @dynamic computeFunction, maxTotalThreadsPerThreadgroup;
- (void)setComputeFunction:(id<MTLFunction>)function { described_function = function; }
- (void)setMaxTotalThreadsPerThreadgroup:(NSUInteger)threads { described_threads = threads; }
@end

// A buffer's address is its length. SIMD groups are 16 wide, and a pipeline has 256 threads unless it asks for more.
@interface Mock : NSObject <MTLDevice, MTLLibrary, MTLFunction, MTLComputePipelineState, MTLBuffer, MTLComputeCommandEncoder> {
    NSUInteger number;
}
@end

@implementation Mock
+ (id)with:(NSUInteger)value {
    Mock* made = [self new];
    made->number = value;
    return made;
}
- (id<MTLDevice>)device { return self; }
- (unsigned long long)gpuAddress { return number; }
- (NSUInteger)maxTotalThreadsPerThreadgroup { return number; }
- (NSUInteger)staticThreadgroupMemoryLength { return 0; }
- (NSUInteger)threadExecutionWidth { return 16; }
- (NSUInteger)maxThreadgroupMemoryLength { return 32768; }
- (id<MTLLibrary>)newLibraryWithSource:(NSString*)s options:(MTLCompileOptions*)o error:(NSError**)e { return self; }
- (id<MTLFunction>)newFunctionWithName:(NSString*)name { return [Mock with:!strcmp(name->text, "unsupported")]; }
- (id<MTLComputePipelineState>)newComputePipelineStateWithDescriptor:(MTLComputePipelineDescriptor*)d options:(int)o
                                                          reflection:(id*)r error:(NSError**)e {
    return [described_function gpuAddress] ? nullptr : [Mock with:described_threads ? described_threads : 256];
}
- (id<MTLBuffer>)newBufferWithLength:(NSUInteger)n options:(int)o { return [Mock with:n]; }
- (id<MTLBuffer>)newBufferWithBytes:(const void*)p length:(NSUInteger)n options:(int)o { return [Mock with:n]; }
- (void)setComputePipelineState:(id<MTLComputePipelineState>)state { number = state.maxTotalThreadsPerThreadgroup; }
- (void)setBuffer:(id<MTLBuffer>)buffer offset:(NSUInteger)offset atIndex:(NSUInteger)index {
    assert(buffer);
    printf("buffer %llu+%lu, ", buffer.gpuAddress, offset);
}
- (void)setBytes:(const void*)bytes length:(NSUInteger)length atIndex:(NSUInteger)index {
    assert(length <= 4096);
    printf("bytes");
    for (NSUInteger i = 0; i < length / 8; ++i) printf(" %lu", ((const NSUInteger*)bytes)[i]);
    printf(", ");
}
- (void)setThreadgroupMemoryLength:(NSUInteger)length atIndex:(NSUInteger)index { assert(length % 16 == 0); }
- (void)useResource:(id<MTLBuffer>)resource usage:(int)usage { printf("use %llu, ", resource.gpuAddress); }
- (void)dispatchThreadgroups:(MTLSize)grid threadsPerThreadgroup:(MTLSize)block {
    assert(block.width * block.height * block.depth <= number);
    printf("dispatch ");
}
@end
