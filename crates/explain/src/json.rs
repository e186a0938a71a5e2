//! A kernel's interface and the sanitizer's findings as JSON, which the command prints and the Python module reads.

use serde_json::{Value as Json, json};
use wavesmith::{
    Binding, BindingKind, DataType, Event, Field, Finding, ImageType, Interface, ScalarType, SpecConstant,
};

pub fn interface(interface: &Interface) -> Json {
    let binding = |binding: &Binding| {
        let Binding { set, binding: number, element, names, used, written, .. } = binding;
        json!({
            "set": set, "binding": number, "element": element, "names": names, "kind": binding_kind(binding),
            "used": used, "written": written, "type": interface.layout(binding).map(data_type),
            "is_table": binding.is_table, "length": binding.length, "image": binding.image.map(image),
        })
    };
    let push_constants = interface.push_constants.iter();
    let push_constants = push_constants
        .map(|constant| json!({"name": constant.name, "scalar": constant.ty.to_string(), "offsets": constant.offsets}));
    json!({
        "entry": interface.entry,
        "workgroup_size": interface.workgroup_size,
        "uses_device_addresses": interface.uses_device_addresses,
        "bindings": Json::from_iter(interface.bindings.iter().map(binding)),
        "push_constants": Json::from_iter(push_constants),
        "push_size": interface.push_size,
        "spec_constants": Json::from_iter(interface.spec_constants.iter().map(spec_constant)),
    })
}

fn image(image: ImageType) -> Json {
    json!({
        "name": image.to_string(), "dimension": image.dimension.to_string(), "arrayed": image.is_arrayed,
        "multisampled": image.is_multisampled, "depth": image.is_depth, "sample_type": image.sample_type.to_string(),
        "format": image.format.map(|format| format.to_string()),
    })
}

/// A buffer's kind is one word.
pub fn binding_kind(binding: &Binding) -> String {
    match binding.kind {
        BindingKind::Storage => "storage".to_owned(),
        BindingKind::Uniform => "uniform".to_owned(),
        other => other.to_string(),
    }
}

pub fn data_type(ty: &DataType) -> Json {
    let field = |Field { name, offset, ty, .. }: &Field| json!({"name": name, "offset": offset, "type": data_type(ty)});
    let mut described = match ty {
        DataType::Scalar(scalar) => json!({"kind": "scalar", "scalar": scalar.to_string()}),
        DataType::Vector { scalar, length, .. } => {
            json!({"kind": "vector", "scalar": scalar.to_string(), "length": length})
        }
        DataType::Matrix { scalar, columns, rows, column_stride, row_stride, .. } => json!({
            "kind": "matrix", "scalar": scalar.to_string(), "columns": columns, "rows": rows,
            "column_stride": column_stride, "row_stride": row_stride,
        }),
        DataType::Array { element, length, stride, .. } => {
            json!({"kind": "array", "element": data_type(element), "length": length, "stride": stride})
        }
        DataType::Struct { fields, .. } => {
            json!({"kind": "struct", "fields": Json::from_iter(fields.iter().map(field))})
        }
        _ => unreachable!("every type is described"),
    };
    (described["name"], described["size"]) = (ty.to_string().into(), ty.size().into());
    described
}

fn spec_constant(constant: &SpecConstant) -> Json {
    // JSON has no infinity and no NaN, so those stay text.
    let default = constant.default.map(|value| match constant.ty {
        ScalarType::Bool => Json::Bool(value.to_f64() != 0.0),
        _ => value.to_string().parse().unwrap_or_else(|_| value.to_string().into()),
    });
    json!({"id": constant.id, "name": constant.name, "scalar": constant.ty.to_string(), "default": default})
}

pub fn findings(findings: &[Finding]) -> Json {
    let event = |event: &Event| {
        let location = event.location.as_ref();
        json!({
            "action": event.action,
            "place": event.place,
            "file": location.map(|location| &location.file),
            "line": location.map(|location| location.line),
            "column": location.and_then(|location| location.column),
            "text": location.and_then(|location| location.text.as_ref()),
            "workgroup": event.workgroup,
            "invocation": event.invocation,
        })
    };
    let finding = |finding: &Finding| {
        json!({
            "kind": finding.kind.to_string(),
            "message": finding.message,
            "variable": finding.variable,
            "events": Vec::from_iter(finding.events.iter().map(event)),
        })
    };
    findings.iter().map(finding).collect()
}
