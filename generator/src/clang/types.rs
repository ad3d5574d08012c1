//! A C++ type. Most questions make sense only of a [`Type::canonical`] one.

use super::library::{VisitMembers, visit_methods};
use super::{Cursor, Unit, text};
use clang_sys::*;
use metart_model::{RefQualifier, Scalar};
use std::ffi::c_uint;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;

#[derive(Clone, Copy)]
pub struct Type<'tu>(CXType, PhantomData<&'tu Unit>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeClass {
    Void,
    Scalar(Scalar),
    Enum,
    Record,
    Pointer,
    LvalueReference,
    RvalueReference,
    Array,
    Function,
    MemberPointer,
    /// A SIMD vector.
    Vector,
    /// `_Complex`, `__float128` and their like.
    Number,
    /// An `auto` that has not been deduced.
    Undeduced,
    Other,
}

impl<'tu> Type<'tu> {
    pub(super) fn wrap(raw: CXType) -> Self {
        Type(raw, PhantomData)
    }

    fn valid(raw: CXType) -> Option<Self> {
        (raw.kind != CXType_Invalid).then(|| Self::wrap(raw))
    }

    pub fn kind(self) -> TypeClass {
        TypeClass::Scalar(match self.0.kind {
            CXType_Bool => Scalar::Bool,
            CXType_Char_S | CXType_Char_U => Scalar::Char,
            CXType_SChar => Scalar::SignedChar,
            CXType_UChar => Scalar::UnsignedChar,
            CXType_Short => Scalar::Short,
            CXType_UShort => Scalar::UnsignedShort,
            CXType_Int => Scalar::Int,
            CXType_UInt => Scalar::UnsignedInt,
            CXType_Long => Scalar::Long,
            CXType_ULong => Scalar::UnsignedLong,
            CXType_LongLong => Scalar::LongLong,
            CXType_ULongLong => Scalar::UnsignedLongLong,
            CXType_Int128 => Scalar::Int128,
            CXType_UInt128 => Scalar::UnsignedInt128,
            CXType_WChar => Scalar::Wchar,
            CXType_Char16 => Scalar::Char16,
            CXType_Char32 => Scalar::Char32,
            CXType_Float => Scalar::Float,
            CXType_Double => Scalar::Double,
            CXType_LongDouble => Scalar::LongDouble,
            CXType_NullPtr => Scalar::Nullptr,
            CXType_Unexposed if self.unqualified().spelling() == "char8_t" => Scalar::Char8,
            CXType_Void => return TypeClass::Void,
            CXType_Enum => return TypeClass::Enum,
            CXType_Record => return TypeClass::Record,
            CXType_Pointer => return TypeClass::Pointer,
            CXType_LValueReference => return TypeClass::LvalueReference,
            CXType_RValueReference => return TypeClass::RvalueReference,
            CXType_ConstantArray | CXType_IncompleteArray => return TypeClass::Array,
            CXType_FunctionProto | CXType_FunctionNoProto => return TypeClass::Function,
            CXType_MemberPointer => return TypeClass::MemberPointer,
            CXType_Vector | CXType_ExtVector => return TypeClass::Vector,
            CXType_Complex | CXType_Float128 | CXType_Half | CXType_Float16 | CXType_BFloat16 => {
                return TypeClass::Number;
            }
            CXType_Auto => return TypeClass::Undeduced,
            _ => return TypeClass::Other,
        })
    }

    /// Without typedefs. An array has the qualifiers of its element.
    pub fn canonical(self) -> Self {
        Self::wrap(query!(clang_getCanonicalType(self.0)))
    }

    /// The typedef that it is written as, and what that stands for.
    pub fn typedef(self) -> Option<(String, Self)> {
        let declaration = Cursor::valid(query!(clang_getTypeDeclaration(self.0)))?;
        let meaning = Self::valid(query!(clang_getTypedefDeclUnderlyingType(declaration.0)))?;
        Some((declaration.name(), meaning))
    }

    /// Whether an integer type, and above all a plain `char`, has negative values.
    pub fn is_signed(self) -> bool {
        (CXType_Char_S..=CXType_Int128).contains(&self.canonical().0.kind)
    }

    /// Canonical, and without `const`, `volatile` or `restrict` at the top.
    pub fn unqualified(self) -> Self {
        match self.canonical() {
            invalid if invalid.0.kind == CXType_Invalid => invalid,
            canonical => Self::wrap(query!(clang_getUnqualifiedType(canonical.0))),
        }
    }

    pub fn is_const(self) -> bool {
        query!(clang_isConstQualifiedType(self.canonical().0)) != 0
    }

    pub fn is_volatile(self) -> bool {
        query!(clang_isVolatileQualifiedType(self.canonical().0)) != 0
    }

    pub fn is_reference(self) -> bool {
        matches!(self.kind(), TypeClass::LvalueReference | TypeClass::RvalueReference)
    }

    /// As Clang prints it, which may name a file.
    pub fn spelling(self) -> String {
        text(query!(clang_getTypeSpelling(self.0)))
    }

    /// `None` while it is incomplete. A reference has the size of a pointer.
    pub fn size(self) -> Option<usize> {
        if self.is_reference() {
            return Some(size_of::<usize>());
        }
        query!(clang_Type_getSizeOf(self.0)).try_into().ok()
    }

    pub fn align(self) -> Option<usize> {
        if self.is_reference() {
            return Some(align_of::<usize>());
        }
        query!(clang_Type_getAlignOf(self.0)).try_into().ok()
    }

    /// The definition of a class or an enum, or else its declaration.
    pub fn declaration(self) -> Option<Cursor<'tu>> {
        let first = Cursor::valid(query!(clang_getTypeDeclaration(self.0)))?;
        Some(first.definition().unwrap_or(first))
    }

    /// What a pointer, a reference or a pointer to member leads to.
    pub fn pointee(self) -> Option<Self> {
        let is_pointer = matches!(self.kind(), TypeClass::Pointer | TypeClass::MemberPointer);
        (is_pointer || self.is_reference())
            .then(|| Self::wrap(query!(clang_getPointeeType(self.0))))
    }

    /// The type itself or, for a reference, what it refers to.
    pub fn without_reference(self) -> Type<'tu> {
        self.pointee().filter(|_| self.is_reference()).unwrap_or(self)
    }

    /// The element of an array or a SIMD vector.
    pub fn element(self) -> Option<Self> {
        Self::valid(query!(clang_getElementType(self.0)))
    }

    /// The length of an array or a SIMD vector.
    pub fn count(self) -> Option<usize> {
        query!(clang_getNumElements(self.0)).try_into().ok()
    }

    /// The innermost element of an array, or else the type itself; unqualified.
    pub fn leaf(self) -> Self {
        let ty = self.unqualified();
        ty.element().filter(|_| ty.kind() == TypeClass::Array).map_or(ty, Type::leaf)
    }

    /// What is left without pointers, references, arrays and qualifiers.
    pub fn core(self) -> Self {
        let ty = self.leaf();
        ty.pointee().filter(|_| ty.kind() != TypeClass::MemberPointer).map_or(ty, Type::core)
    }

    /// The class of a pointer to member.
    pub fn member_class(self) -> Option<Self> {
        Self::valid(query!(clang_Type_getClassType(self.0)))
    }

    /// All of them, with packs spread out. One that is no type is `None`.
    pub fn template_arguments(self) -> Vec<Option<Self>> {
        let count = query!(clang_Type_getNumTemplateArguments(self.0)).max(0) as c_uint;
        let argument = |at| Self::valid(query!(clang_Type_getTemplateArgumentAsType(self.0, at)));
        (0..count).map(argument).collect()
    }

    /// A function's result.
    pub fn result(self) -> Option<Self> {
        Self::valid(query!(clang_getResultType(self.0)))
    }

    pub fn parameters(self) -> Vec<Self> {
        let count = query!(clang_getNumArgTypes(self.0)).max(0) as c_uint;
        (0..count).map(|at| Self::wrap(query!(clang_getArgType(self.0, at)))).collect()
    }

    pub fn is_variadic(self) -> bool {
        query!(clang_isFunctionTypeVariadic(self.0)) != 0
    }

    /// Whether a canonical function type is `noexcept`.
    pub fn is_noexcept(self) -> bool {
        matches!(
            query!(clang_getExceptionSpecificationType(self.0)),
            CXCursor_ExceptionSpecificationKind_BasicNoexcept
                | CXCursor_ExceptionSpecificationKind_DynamicNone
        )
    }

    pub fn ref_qualifier(self) -> RefQualifier {
        match query!(clang_Type_getCXXRefQualifier(self.0)) {
            CXRefQualifier_LValue => RefQualifier::Lvalue,
            CXRefQualifier_RValue => RefQualifier::Rvalue,
            _ => RefQualifier::None,
        }
    }

    /// A class's data members, anonymous ones too.
    pub fn fields(self) -> Vec<Cursor<'tu>> {
        extern "C" fn visit(ty: CXType, add: CXFieldVisitor, to: CXClientData) -> CXVisitorResult {
            query!(clang_Type_visitFields(ty, add, to))
        }
        self.members(visit)
    }

    /// A class's direct bases.
    pub fn bases(self) -> Vec<Cursor<'tu>> {
        extern "C" fn visit(ty: CXType, add: CXFieldVisitor, to: CXClientData) -> CXVisitorResult {
            query!(clang_visitCXXBaseClasses(ty, add, to))
        }
        self.members(visit)
    }

    /// A class's member functions that are no templates, with the implicit ones declared so far.
    pub fn methods(self) -> Vec<Cursor<'tu>> {
        self.members(visit_methods())
    }

    fn members(self, visit: VisitMembers) -> Vec<Cursor<'tu>> {
        extern "C" fn add(member: CXCursor, to: CXClientData) -> CXVisitorResult {
            // SAFETY: `to` is the vector given below.
            unsafe { (*to.cast::<Vec<Cursor>>()).push(Cursor::wrap(member)) };
            CXVisit_Continue
        }
        let mut found = Vec::<Cursor>::new();
        // SAFETY: the type borrows a live unit, and the vector outlives the call.
        unsafe { visit(self.canonical().0, add, (&raw mut found).cast()) };
        found
    }
}

impl PartialEq for Type<'_> {
    fn eq(&self, other: &Self) -> bool {
        query!(clang_equalTypes(self.0, other.0)) != 0
    }
}

impl Eq for Type<'_> {}

impl Hash for Type<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        // libclang has no hash of a type. This is the first of the two words that it compares.
        self.0.data[0].hash(state);
    }
}
