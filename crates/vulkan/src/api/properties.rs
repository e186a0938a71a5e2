//! The structures that extend the physical device's properties. Most values appear in two: their own, and their
//! Vulkan version's.

use ash::vk::{self, TaggedStructure};
use wavesmith::Bounds;

use super::boundary::{Link, Out, clear_after_header};
use crate::claims;
use crate::descriptors::MOST_IN_A_SET;
use crate::limits::{DESCRIPTORS, INDEXED_DESCRIPTORS, INLINE_BLOCK_BYTES, INLINE_BLOCKS, INVOCATIONS, UUID, text};
use crate::settings::Settings;

/// Fills a structure if it is a known one. What is not set here is zero.
///
/// # Safety
///
/// The link must be writable.
pub unsafe fn fill(link: Link, settings: &Settings) {
    let mut is_cleared = false;
    macro_rules! set {
        ($first:ident | $second:ident $members:tt) => {
            set!($first $members);
            set!($second $members);
        };
        ($structure:ident { $($member:ident: $value:expr),* $(,)? }) => {
            if link.kind == vk::$structure::STRUCTURE_TYPE {
                // SAFETY: the tag gives the type.
                let out: Out<vk::$structure> = unsafe { &mut *link.start.cast() };
                if !std::mem::replace(&mut is_cleared, true) {
                    clear_after_header(out);
                }
                $(write_members!(out, $member: $value);)*
            }
        };
    }

    use vk::SubgroupFeatureFlags as Can;
    let operations = Can::BASIC | Can::VOTE | Can::ARITHMETIC | Can::BALLOT | Can::SHUFFLE | Can::SHUFFLE_RELATIVE;
    let operations = operations | Can::CLUSTERED | Can::QUAD | Can::ROTATE_KHR | Can::ROTATE_CLUSTERED_KHR;
    let (sizes, compute) = (settings.subgroup_sizes, vk::ShaderStageFlags::COMPUTE);

    set!(PhysicalDeviceVulkan11Properties | PhysicalDeviceIDProperties { device_uuid: UUID, driver_uuid: UUID });
    set!(
        PhysicalDeviceVulkan11Properties
            | PhysicalDeviceMaintenance3Properties {
                max_per_set_descriptors: MOST_IN_A_SET as u32,
                max_memory_allocation_size: settings.heap_bytes,
            }
    );
    set!(PhysicalDeviceVulkan11Properties {
        subgroup_size: sizes.usual,
        subgroup_supported_stages: compute | claims::FRAGMENT_SUBGROUPS.value,
        subgroup_supported_operations: operations,
    });
    set!(PhysicalDeviceSubgroupProperties {
        subgroup_size: sizes.usual,
        supported_stages: compute | claims::FRAGMENT_SUBGROUPS.value,
        supported_operations: operations,
    });
    set!(PhysicalDeviceMultiviewProperties | PhysicalDevicePointClippingProperties {});
    set!(PhysicalDeviceProtectedMemoryProperties {});

    // Khronos hands out driver ids and conformance versions, so both stay zero.
    if settings.face.has_driver_properties() {
        set!(
            PhysicalDeviceVulkan12Properties
                | PhysicalDeviceDriverProperties {
                    driver_name: text("Wavesmith"),
                    driver_info: text(env!("CARGO_PKG_VERSION")),
                }
        );
    }
    set!(
        PhysicalDeviceVulkan12Properties
            | PhysicalDeviceFloatControlsProperties {
                denorm_behavior_independence: vk::ShaderFloatControlsIndependence::ALL,
                rounding_mode_independence: vk::ShaderFloatControlsIndependence::ALL,
                shader_signed_zero_inf_nan_preserve_float16: vk::TRUE,
                shader_signed_zero_inf_nan_preserve_float32: vk::TRUE,
                shader_signed_zero_inf_nan_preserve_float64: vk::TRUE,
                shader_denorm_preserve_float16: vk::TRUE,
                shader_denorm_preserve_float32: vk::TRUE,
                shader_denorm_preserve_float64: vk::TRUE,
                shader_denorm_flush_to_zero_float16: vk::TRUE,
                shader_denorm_flush_to_zero_float32: vk::TRUE,
                shader_denorm_flush_to_zero_float64: vk::TRUE,
                shader_rounding_mode_rte_float16: vk::TRUE,
                shader_rounding_mode_rte_float32: vk::TRUE,
                shader_rounding_mode_rte_float64: vk::TRUE,
                shader_rounding_mode_rtz_float16: vk::TRUE,
                shader_rounding_mode_rtz_float32: vk::TRUE,
                shader_rounding_mode_rtz_float64: vk::TRUE,
            }
    );
    set!(
        PhysicalDeviceVulkan12Properties
            | PhysicalDeviceTimelineSemaphoreProperties { max_timeline_semaphore_value_difference: u64::MAX }
    );
    set!(
        PhysicalDeviceVulkan12Properties
            | PhysicalDeviceDescriptorIndexingProperties {
                max_update_after_bind_descriptors_in_all_pools: u32::MAX,
                robust_buffer_access_update_after_bind: vk::TRUE,
                max_per_stage_descriptor_update_after_bind_samplers: INDEXED_DESCRIPTORS,
                max_per_stage_descriptor_update_after_bind_uniform_buffers: INDEXED_DESCRIPTORS,
                max_per_stage_descriptor_update_after_bind_storage_buffers: INDEXED_DESCRIPTORS,
                max_per_stage_descriptor_update_after_bind_sampled_images: INDEXED_DESCRIPTORS,
                max_per_stage_descriptor_update_after_bind_storage_images: INDEXED_DESCRIPTORS,
                max_per_stage_update_after_bind_resources: MOST_IN_A_SET as u32,
                max_descriptor_set_update_after_bind_samplers: INDEXED_DESCRIPTORS,
                max_descriptor_set_update_after_bind_uniform_buffers: INDEXED_DESCRIPTORS,
                max_descriptor_set_update_after_bind_uniform_buffers_dynamic: DESCRIPTORS,
                max_descriptor_set_update_after_bind_storage_buffers: INDEXED_DESCRIPTORS,
                max_descriptor_set_update_after_bind_storage_buffers_dynamic: DESCRIPTORS,
                max_descriptor_set_update_after_bind_sampled_images: INDEXED_DESCRIPTORS,
                max_descriptor_set_update_after_bind_storage_images: INDEXED_DESCRIPTORS,
            }
    );
    set!(PhysicalDeviceDepthStencilResolveProperties | PhysicalDeviceSamplerFilterMinmaxProperties {});

    set!(
        PhysicalDeviceVulkan13Properties
            | PhysicalDeviceSubgroupSizeControlProperties {
                min_subgroup_size: sizes.least,
                max_subgroup_size: sizes.most,
                max_compute_workgroup_subgroups: INVOCATIONS / sizes.least,
                required_subgroup_size_stages: compute,
            }
    );
    set!(
        PhysicalDeviceVulkan13Properties
            | PhysicalDeviceTexelBufferAlignmentProperties {
                storage_texel_buffer_offset_alignment_bytes: 16,
                uniform_texel_buffer_offset_alignment_bytes: 16,
            }
    );
    set!(
        PhysicalDeviceVulkan13Properties
            | PhysicalDeviceMaintenance4Properties { max_buffer_size: settings.heap_bytes }
    );
    set!(
        PhysicalDeviceVulkan13Properties
            | PhysicalDeviceInlineUniformBlockProperties {
                max_inline_uniform_block_size: INLINE_BLOCK_BYTES,
                max_per_stage_descriptor_inline_uniform_blocks: INLINE_BLOCKS,
                max_per_stage_descriptor_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
                max_descriptor_set_inline_uniform_blocks: INLINE_BLOCKS,
                max_descriptor_set_update_after_bind_inline_uniform_blocks: INLINE_BLOCKS,
            }
    );
    set!(PhysicalDeviceVulkan13Properties { max_inline_uniform_total_size: INLINE_BLOCKS * INLINE_BLOCK_BYTES });
    set!(
        PhysicalDeviceVulkan13Properties
            | PhysicalDeviceShaderIntegerDotProductProperties {
                integer_dot_product4x8_bit_packed_unsigned_accelerated: vk::TRUE,
                integer_dot_product4x8_bit_packed_signed_accelerated: vk::TRUE,
                integer_dot_product4x8_bit_packed_mixed_signedness_accelerated: vk::TRUE,
            }
    );

    set!(PhysicalDevicePushDescriptorPropertiesKHR { max_push_descriptors: DESCRIPTORS });
    set!(PhysicalDeviceRobustness2PropertiesEXT {
        robust_storage_buffer_access_size_alignment: 1,
        robust_uniform_buffer_access_size_alignment: 1,
    });
    let buffers = match settings.bounds {
        Bounds::Checked => vk::PipelineRobustnessBufferBehaviorEXT::ROBUST_BUFFER_ACCESS_2,
        _ => vk::PipelineRobustnessBufferBehaviorEXT::DISABLED,
    };
    set!(PhysicalDevicePipelineRobustnessPropertiesEXT {
        default_robustness_storage_buffers: buffers,
        default_robustness_uniform_buffers: buffers,
        default_robustness_vertex_inputs: vk::PipelineRobustnessBufferBehaviorEXT::DISABLED,
        default_robustness_images: vk::PipelineRobustnessImageBehaviorEXT::ROBUST_IMAGE_ACCESS,
    });
}
