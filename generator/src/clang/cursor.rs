//! A declaration, a statement or an expression.

use super::{File, Location, Type, Unit, text};
use clang_sys::*;
use metart_model::{Access, Constant};
use std::ffi::{CStr, c_uint};
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::ops::RangeInclusive;

#[derive(Clone, Copy)]
pub struct Cursor<'tu>(pub(super) CXCursor, PhantomData<&'tu Unit>);

macro_rules! kinds {
    ($($kind:ident = $raw:pat,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum CursorKind { $($kind),* }

        fn kind(raw: CXCursorKind) -> CursorKind {
            match raw { $($raw => CursorKind::$kind),* }
        }
    };
}

kinds! {
    Root = CXCursor_TranslationUnit,
    Namespace = CXCursor_Namespace,
    NamespaceAlias = CXCursor_NamespaceAlias,
    UsingNamespace = CXCursor_UsingDirective,
    Linkage = CXCursor_LinkageSpec,
    Class = CXCursor_ClassDecl,
    Struct = CXCursor_StructDecl,
    Union = CXCursor_UnionDecl,
    Enum = CXCursor_EnumDecl,
    Enumerator = CXCursor_EnumConstantDecl,
    ClassTemplate = CXCursor_ClassTemplate | CXCursor_ClassTemplatePartialSpecialization,
    Alias = CXCursor_TypedefDecl | CXCursor_TypeAliasDecl,
    AliasTemplate = CXCursor_TypeAliasTemplateDecl,
    VariableTemplate = CXCursor_UnexposedDecl,
    Field = CXCursor_FieldDecl,
    Variable = CXCursor_VarDecl,
    Parameter = CXCursor_ParmDecl,
    Function = CXCursor_FunctionDecl,
    FunctionTemplate = CXCursor_FunctionTemplate,
    Method = CXCursor_CXXMethod,
    Conversion = CXCursor_ConversionFunction,
    Constructor = CXCursor_Constructor,
    Destructor = CXCursor_Destructor,
    Friend = CXCursor_FriendDecl,
    Using = CXCursor_UsingDeclaration,
    StaticAssert = CXCursor_StaticAssert,
    Aligned = CXCursor_AlignedAttr,
    Final = CXCursor_CXXFinalAttr,
    TypeName = CXCursor_TypeRef,
    TemplateName = CXCursor_TemplateRef | CXCursor_NamespaceRef,
    InitializedField = CXCursor_MemberRef,
    Name = CXCursor_DeclRefExpr,
    Member = CXCursor_MemberRefExpr,
    Call = CXCursor_CallExpr,
    New = CXCursor_CXXNewExpr,
    Delete = CXCursor_CXXDeleteExpr,
    Subscript = CXCursor_ArraySubscriptExpr,
    Operator = CXCursor_UnaryOperator | CXCursor_BinaryOperator | CXCursor_CompoundAssignOperator,
    Conditional = CXCursor_ConditionalOperator,
    List = CXCursor_InitListExpr,
    Cast = CXCursor_CStyleCastExpr | CXCursor_CXXStaticCastExpr | CXCursor_CXXReinterpretCastExpr,
    Implicit = CXCursor_UnexposedExpr | CXCursor_ParenExpr,
    Unevaluated = CXCursor_UnaryExpr | CXCursor_RequiresExpr,
    NeedsTypeInfo = CXCursor_CXXDynamicCastExpr | CXCursor_CXXTypeidExpr,
    Throw = CXCursor_CXXThrowExpr,
    Catch = CXCursor_CXXCatchStmt,
    HiddenCalls = CXCursor_CXXForRangeStmt | CXCursor_LambdaExpr | CXCursor_UnexposedStmt | CXCursor_CXXParenListInitExpr,
    Other = _,
}

macro_rules! predicates {
    ($($(#[$doc:meta])* $name:ident = $function:ident,)*) => {
        impl Cursor<'_> {
            $($(#[$doc])* pub fn $name(self) -> bool { query!($function(self.0)) != 0 })*
        }
    };
}

predicates! {
    is_definition = clang_isCursorDefinition,
    /// A declaration that has an error.
    is_invalid = clang_isInvalidDeclaration,
    is_inline_namespace = clang_Cursor_isInlineNamespace,
    /// A namespace or a type that has no name, not even by a typedef.
    is_unnamed = clang_Cursor_isAnonymous,
    /// An anonymous union or struct, whose members belong to the scope around it.
    is_anonymous_record = clang_Cursor_isAnonymousRecordDecl,
    is_abstract = clang_CXXRecord_isAbstract,
    is_scoped = clang_EnumDecl_isScoped,
    is_virtual_base = clang_isVirtualBase,
    is_mutable = clang_CXXField_isMutable,
    is_inline = clang_Cursor_isFunctionInlined,
    is_static = clang_CXXMethod_isStatic,
    is_virtual = clang_CXXMethod_isVirtual,
    is_pure = clang_CXXMethod_isPureVirtual,
    is_explicit = clang_CXXMethod_isExplicit,
    is_defaulted = clang_CXXMethod_isDefaulted,
    is_default_constructor = clang_CXXConstructor_isDefaultConstructor,
    is_copy_constructor = clang_CXXConstructor_isCopyConstructor,
    is_move_constructor = clang_CXXConstructor_isMoveConstructor,
    is_copy_assignment = clang_CXXMethod_isCopyAssignmentOperator,
    is_move_assignment = clang_CXXMethod_isMoveAssignmentOperator,
    /// A call that goes through the vtable, unless it is written as an operator.
    is_dynamic_call = clang_Cursor_isDynamicCall,
}

impl<'tu> Cursor<'tu> {
    pub(super) fn wrap(raw: CXCursor) -> Self {
        Cursor(raw, PhantomData)
    }

    pub(super) fn valid(raw: CXCursor) -> Option<Self> {
        (query!(clang_isInvalid(raw.kind)) == 0).then(|| Self::wrap(raw))
    }

    pub fn kind(self) -> CursorKind {
        kind(self.0.kind)
    }

    /// For a function template, the kind of function that it makes.
    pub fn declared_kind(self) -> CursorKind {
        match self.kind() {
            CursorKind::FunctionTemplate => kind(query!(clang_getTemplateCursorKind(self.0))),
            other => other,
        }
    }

    pub fn is_record(self) -> bool {
        matches!(self.kind(), CursorKind::Class | CursorKind::Struct | CursorKind::Union)
    }

    pub fn is_function(self) -> bool {
        use CursorKind::*;
        matches!(self.kind(), Function | Method | Conversion | Constructor | Destructor)
    }

    pub fn is_expression(self) -> bool {
        query!(clang_isExpression(self.0.kind)) != 0
    }

    pub fn is_statement(self) -> bool {
        query!(clang_isStatement(self.0.kind)) != 0
    }

    pub fn is_deleted(self) -> bool {
        query!(clang_getCursorAvailability(self.0)) == CXAvailability_NotAvailable
    }

    /// A special member that the compiler declared. Its location is that of its class's name.
    pub fn is_implicit(self) -> bool {
        let place = |cursor: Cursor| query!(clang_getCursorLocation(cursor.0));
        let shares_place = |class| query!(clang_equalLocations(place(self), place(class))) != 0;
        self.is_defaulted() && self.parent().is_some_and(shares_place)
    }

    /// Whether another translation unit could define it.
    pub fn has_external_linkage(self) -> bool {
        query!(clang_getCursorLinkage(self.0)) == CXLinkage_External
    }

    /// Whether a variable outlives every function call.
    pub fn is_global(self) -> bool {
        query!(clang_Cursor_hasVarDeclGlobalStorage(self.0)) == 1
    }

    pub fn is_thread_local(self) -> bool {
        query!(clang_getCursorTLSKind(self.0)) != CXTLS_None
    }

    pub fn name(self) -> String {
        text(query!(clang_getCursorSpelling(self.0)))
    }

    /// The name with its template arguments, less those that are defaulted.
    pub fn display_name(self) -> String {
        text(query!(clang_getCursorDisplayName(self.0)))
    }

    /// The symbol of a function or a variable; for a constructor or destructor, the complete one.
    pub fn symbol(self) -> String {
        text(query!(clang_Cursor_getMangling(self.0)))
    }

    /// The comment that belongs to it, with its markers.
    pub fn comment(self) -> String {
        text(query!(clang_Cursor_getRawCommentText(self.0)))
    }

    /// The declaration as source text, with its macros expanded and without a body.
    pub fn printed(self, with_initializer: bool) -> String {
        self.print(with_initializer, false, false)
    }

    /// Whether it is declared with an attribute that libclang has no cursor kind for.
    pub fn has_attribute(self, name: &str) -> bool {
        query!(clang_Cursor_hasAttrs(self.0)) != 0 && self.print(false, false, true).contains(name)
    }

    /// Like [`printed`](Self::printed), with its initialisers and its body.
    pub fn printed_whole(self) -> String {
        self.print(true, true, false)
    }

    fn print(self, with_initializer: bool, with_body: bool, with_attributes: bool) -> String {
        let policy = query!(clang_getCursorPrintingPolicy(self.0));
        // SAFETY: the policy is ours, and is disposed of after its last use.
        unsafe {
            let set = |key, on: bool| clang_PrintingPolicy_setProperty(policy, key, on.into());
            set(CXPrintingPolicy_TerseOutput, !with_body);
            set(CXPrintingPolicy_PolishForDeclaration, !with_attributes);
            set(CXPrintingPolicy_AnonymousTagLocations, false);
            set(CXPrintingPolicy_SuppressImplicitBase, true);
            set(CXPrintingPolicy_SuppressInitializers, !with_initializer);
            let printed = text(clang_getCursorPrettyPrinted(self.0, policy));
            clang_PrintingPolicy_dispose(policy);
            printed
        }
    }

    /// An operator expression's symbol, such as `+=`.
    pub fn operator(self) -> String {
        text(match self.0.kind {
            CXCursor_UnaryOperator => {
                let kind = query!(clang_getCursorUnaryOperatorKind(self.0));
                query!(clang_getUnaryOperatorKindSpelling(kind))
            }
            _ => {
                let kind = query!(clang_getCursorBinaryOperatorKind(self.0));
                query!(clang_getBinaryOperatorKindSpelling(kind))
            }
        })
    }

    pub fn location(self) -> Location<'tu> {
        Location::wrap(query!(clang_getCursorLocation(self.0)))
    }

    /// Where its first token is written, perhaps in a macro.
    pub fn spelled_start(self) -> Location<'tu> {
        let extent = query!(clang_getCursorExtent(self.0));
        Location::spelled(query!(clang_getRangeStart(extent)))
    }

    /// Its file, and its bytes there. They include those of the macros that write it.
    pub fn extent(self) -> (Option<File<'tu>>, RangeInclusive<usize>) {
        let extent = query!(clang_getCursorExtent(self.0));
        let start = Location::wrap(query!(clang_getRangeStart(extent)));
        let end = Location::wrap(query!(clang_getRangeEnd(extent)));
        (start.file, start.offset..=end.offset)
    }

    /// Public for what is no member.
    pub fn access(self) -> Access {
        match query!(clang_getCXXAccessSpecifier(self.0)) {
            CX_CXXProtected => Access::Protected,
            CX_CXXPrivate => Access::Private,
            _ => Access::Public,
        }
    }

    pub fn ty(self) -> Type<'tu> {
        Type::wrap(query!(clang_getCursorType(self.0)))
    }

    /// The integer type beneath an enum.
    pub fn underlying(self) -> Type<'tu> {
        Type::wrap(query!(clang_getEnumDeclIntegerType(self.0)))
    }

    /// The type that a typedef or an alias stands for, as it is written.
    pub fn aliased(self) -> Type<'tu> {
        Type::wrap(query!(clang_getTypedefDeclUnderlyingType(self.0)))
    }

    pub fn enumerator_value(self, is_signed: bool) -> i128 {
        match is_signed {
            true => query!(clang_getEnumConstantDeclValue(self.0)).into(),
            false => query!(clang_getEnumConstantDeclUnsignedValue(self.0)).into(),
        }
    }

    /// The scope that it belongs to.
    pub fn parent(self) -> Option<Self> {
        Self::valid(query!(clang_getCursorSemanticParent(self.0)))
    }

    /// The block that it is written in.
    pub fn lexical_parent(self) -> Option<Self> {
        Self::valid(query!(clang_getCursorLexicalParent(self.0)))
    }

    /// The scopes around it, innermost first.
    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |scope| scope.parent())
    }

    /// The first declaration of the same thing.
    pub fn canonical(self) -> Self {
        Self::wrap(query!(clang_getCanonicalCursor(self.0)))
    }

    pub fn definition(self) -> Option<Self> {
        Self::valid(query!(clang_getCursorDefinition(self.0)))
    }

    pub fn referenced(self) -> Option<Self> {
        Self::valid(query!(clang_getCursorReferenced(self.0)))
    }

    /// The template, or the member of a template, that it is made from.
    pub fn pattern(self) -> Option<Self> {
        Self::valid(query!(clang_getSpecializedCursorTemplate(self.0)))
    }

    pub fn initializer(self) -> Option<Self> {
        Self::valid(query!(clang_Cursor_getVarDeclInitializer(self.0)))
    }

    /// A function's parameters, or a call's arguments.
    pub fn arguments(self) -> Vec<Self> {
        let count = query!(clang_Cursor_getNumArguments(self.0)).max(0) as c_uint;
        (0..count).map(|at| Self::wrap(query!(clang_Cursor_getArgument(self.0, at)))).collect()
    }

    /// The parameters of a function or of a function template.
    pub fn declared_parameters(self) -> Vec<Self> {
        let is_own = |it: &Self| it.kind() == CursorKind::Parameter;
        match self.kind() {
            CursorKind::FunctionTemplate => self.children().into_iter().filter(is_own).collect(),
            _ => self.arguments(),
        }
    }

    /// What a `using` declaration brings in.
    pub fn used(self) -> Vec<Self> {
        let Some(Cursor(set, _)) = self.referenced() else { return Vec::new() };
        let count = query!(clang_getNumOverloadedDecls(set));
        (0..count).filter_map(|at| Self::valid(query!(clang_getOverloadedDecl(set, at)))).collect()
    }

    /// The namespace that an alias or a `using namespace` names, through any further aliases.
    pub fn named_namespace(self) -> Option<Self> {
        let named = self.children().pop()?.referenced()?;
        if named.kind() == CursorKind::NamespaceAlias {
            named.named_namespace()
        } else {
            Some(named)
        }
    }

    /// The methods that a virtual method overrides directly.
    pub fn overridden(self) -> Vec<Self> {
        let (mut list, mut len) = (std::ptr::null_mut(), 0);
        // SAFETY: libclang hands out a list of `len` cursors, which is read and then given back.
        unsafe {
            clang_getOverriddenCursors(self.0, &raw mut list, &raw mut len);
            let found = (0..len as usize).map(|at| Self::wrap(*list.add(at))).collect();
            clang_disposeOverriddenCursors(list);
            found
        }
    }

    /// A template's instantiation has none: ask its [`Type`].
    pub fn children(self) -> Vec<Self> {
        extern "C" fn add(child: CXCursor, _: CXCursor, to: CXClientData) -> CXChildVisitResult {
            // SAFETY: `to` is the vector given below.
            unsafe { (*to.cast::<Vec<Cursor>>()).push(Cursor::wrap(child)) };
            CXChildVisit_Continue
        }
        let mut found = Vec::<Self>::new();
        query!(clang_visitChildren(self.0, add, (&raw mut found).cast()));
        found
    }

    /// In bits.
    pub fn field_offset(self) -> Option<usize> {
        query!(clang_Cursor_getOffsetOfField(self.0)).try_into().ok()
    }

    pub fn bit_width(self) -> Option<usize> {
        query!(clang_getFieldDeclBitWidth(self.0)).try_into().ok()
    }

    /// Where a direct base, or any virtual base, lies in this class, in bits.
    pub fn base_offset(self, base: Self) -> Option<usize> {
        query!(clang_getOffsetOfBase(self.0, base.0)).try_into().ok()
    }

    /// A class template's argument, if it is an integer.
    pub fn template_value(self, at: usize) -> Option<i64> {
        let kind = query!(clang_Cursor_getTemplateArgumentKind(self.0, at as c_uint));
        (kind == CXTemplateArgumentKind_Integral)
            .then(|| query!(clang_Cursor_getTemplateArgumentValue(self.0, at as c_uint)))
    }

    /// The value of an expression, or of a variable's initialiser. It is cut to 64 bits, or to the
    /// first zero of a string.
    pub fn evaluate(self) -> Option<Constant> {
        let result = query!(clang_Cursor_Evaluate(self.0));
        if result.is_null() {
            return None;
        }
        // SAFETY: the result is read as its kind says, and then disposed of.
        unsafe {
            let value = match clang_EvalResult_getKind(result) {
                CXEval_Int if clang_EvalResult_isUnsignedInt(result) != 0 => {
                    Some(Constant::Integer(clang_EvalResult_getAsUnsigned(result).into()))
                }
                CXEval_Int => {
                    Some(Constant::Integer(clang_EvalResult_getAsLongLong(result).into()))
                }
                CXEval_Float => Some(Constant::Float(clang_EvalResult_getAsDouble(result))),
                CXEval_StrLiteral => {
                    let literal = CStr::from_ptr(clang_EvalResult_getAsStr(result)).to_str();
                    literal.ok().map(|text| Constant::Text(text.to_owned()))
                }
                _ => None,
            };
            clang_EvalResult_dispose(result);
            value
        }
    }
}

impl PartialEq for Cursor<'_> {
    fn eq(&self, other: &Self) -> bool {
        query!(clang_equalCursors(self.0, other.0)) != 0
    }
}

impl Eq for Cursor<'_> {}

impl Hash for Cursor<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        query!(clang_hashCursor(self.0)).hash(state);
    }
}
